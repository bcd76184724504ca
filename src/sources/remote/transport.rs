//! Stands between `object_store` and the network, to add headers, and to see the replies that it
//! would hide or refuse.

use std::sync::atomic::{AtomicBool, Ordering::Relaxed};
use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use futures_util::TryStreamExt;
use http::header::{CONTENT_LENGTH, RANGE, TRANSFER_ENCODING};
use http::{Extensions, HeaderMap, StatusCode, Version};
use object_store::ClientOptions;
use object_store::client::{
    HttpClient, HttpConnector, HttpError, HttpErrorKind, HttpRequest, HttpResponse, HttpService,
    ReqwestConnector,
};

use super::failure::{RequestFailure, may_pass};
use super::rate_limit::asked_wait;

/// The size of an object whose reply had no Content-Length, which `object_store` insists on.
pub(super) const UNKNOWN_SIZE: u64 = u64::MAX;
/// How much of a refusal's body is read. Its code and region come first.
const MOST_REFUSAL_BYTES: usize = 4096;

/// Marks a request as feedline's. The others are `object_store`'s, for credentials, and must not
/// get the user's headers.
#[derive(Clone, Default)]
pub(super) struct OwnRequest {
    /// Receives the reply's body, in place of `object_store`.
    pub body: Option<Arc<OnceLock<Bytes>>>,
}

impl OwnRequest {
    pub fn extensions(self) -> Extensions {
        let mut extensions = Extensions::new();
        extensions.insert(self);
        extensions
    }
}

/// Marks a reply that ends when its connection does, so that a cut one looks whole.
#[derive(Clone)]
pub(super) struct OpenEnded;

#[derive(Debug, Default)]
pub(super) struct Connector {
    pub headers: HeaderMap,
}

impl HttpConnector for Connector {
    fn connect(&self, options: &ClientOptions) -> object_store::Result<HttpClient> {
        Ok(HttpClient::new(Transport {
            network: ReqwestConnector::default().connect(options)?,
            headers: self.headers.clone(),
            has_had_a_reply: AtomicBool::new(false),
        }))
    }
}

#[derive(Debug)]
struct Transport {
    network: HttpClient,
    headers: HeaderMap,
    has_had_a_reply: AtomicBool,
}

#[async_trait::async_trait]
impl HttpService for Transport {
    async fn call(&self, mut request: HttpRequest) -> Result<HttpResponse, HttpError> {
        let reply = match request.extensions_mut().remove() {
            Some(own) => self.ask_for_data(request, own).await,
            None => self.ask_for_credentials(request).await,
        };
        reply.map_err(|failure| HttpError::new(HttpErrorKind::Unknown, failure))
    }
}

impl Transport {
    async fn send(&self, request: HttpRequest) -> Result<HttpResponse, RequestFailure> {
        let uri = request.uri();
        let port = uri
            .port()
            .map(|port| format!(":{port}"))
            .unwrap_or_default();
        let origin = format!(
            "{}://{}{port}",
            uri.scheme_str().unwrap_or(""),
            uri.host().unwrap_or("")
        );
        let reply = self
            .network
            .execute(request)
            .await
            .map_err(|error| RequestFailure::unanswered(&error, &origin))?;
        self.has_had_a_reply.store(true, Relaxed);
        Ok(reply)
    }

    async fn ask_for_credentials(
        &self,
        request: HttpRequest,
    ) -> Result<HttpResponse, RequestFailure> {
        match self.send(request).await {
            Ok(reply) if may_pass(reply.status()) => Err(refusal(reply).await),
            // Outside a cloud, nothing answers at the address of the metadata service.
            Err(RequestFailure::Interrupted(cause)) if !self.has_had_a_reply.load(Relaxed) => {
                Err(RequestFailure::NoCredentials(cause))
            }
            outcome => outcome,
        }
    }

    async fn ask_for_data(
        &self,
        mut request: HttpRequest,
        own: OwnRequest,
    ) -> Result<HttpResponse, RequestFailure> {
        let has_range = request.headers().contains_key(RANGE);
        request.headers_mut().extend(self.headers.clone());
        let mut reply = self.send(request).await?;
        if !reply.status().is_success() {
            return Err(refusal(reply).await);
        }
        if has_range && reply.status() != StatusCode::PARTIAL_CONTENT {
            return Err(RequestFailure::RangeIgnored);
        }
        if !reply.headers().contains_key(CONTENT_LENGTH) {
            // HTTP/2 and chunks both mark a reply's end.
            if reply.version() < Version::HTTP_2 && !reply.headers().contains_key(TRANSFER_ENCODING)
            {
                reply.extensions_mut().insert(OpenEnded);
            }
            reply
                .headers_mut()
                .insert(CONTENT_LENGTH, UNKNOWN_SIZE.into());
        }
        let Some(wanted) = own.body else {
            return Ok(reply);
        };
        let (head, body) = reply.into_parts();
        let body = body
            .bytes()
            .await
            .map_err(|error| RequestFailure::within(&error, |words| words))?;
        wanted.get_or_init(|| body);
        Ok(HttpResponse::from_parts(head, Bytes::new().into()))
    }
}

/// Reads the error's code, the bucket's region and the wait from a reply, and keeps nothing else.
async fn refusal(reply: HttpResponse) -> RequestFailure {
    let (head, body) = reply.into_parts();
    let mut chunks = body.bytes_stream();
    let mut body = Vec::new();
    while body.len() < MOST_REFUSAL_BYTES
        && let Ok(Some(chunk)) = chunks.try_next().await
    {
        body.extend(chunk);
    }
    let body = String::from_utf8_lossy(&body);
    let header = |name: &str| head.headers.get(name)?.to_str().ok();
    let element = |tag: &str| {
        let (_, rest) = body.split_once(tag)?;
        let (text, _) = rest.split_once('<')?;
        Some(text)
    };
    let code = header("x-error-code")
        .or_else(|| header("x-ms-error-code"))
        .or_else(|| element("<Code>"));
    let region = header("x-amz-bucket-region").or_else(|| element("<Region>"));
    // The code is shown, and the region becomes part of a host's name, so both must be plain words.
    RequestFailure::Refused {
        status: head.status,
        code: word_of(code, |sign| sign.is_ascii_alphabetic()),
        region: word_of(region, |sign| sign.is_ascii_alphanumeric() || sign == '-'),
        wait: asked_wait(&head.headers).filter(|_| may_pass(head.status)),
    }
}

fn word_of(text: Option<&str>, is_allowed: impl Fn(char) -> bool) -> Option<String> {
    let text = text?;
    if !(1..64).contains(&text.len()) || !text.chars().all(is_allowed) {
        return None;
    }
    Some(text.to_owned())
}
