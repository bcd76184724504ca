//! Sends `reqsign`'s requests for keys.

use std::sync::{Arc, OnceLock};

use bytes::Bytes;
use http::{Request, Response};
use object_store::ClientOptions;
use object_store::client::HttpConnector;
use reqsign_core::{Error, HttpSend};

use crate::error::BoxError;
use crate::sources::remote::failure::RequestFailure;
use crate::sources::remote::transport::{Connector, OwnRequest};

/// Each service's name in the settings, and how its usual URL begins.
pub(super) const SERVICES: [(&str, &str); 3] = [
    ("sts", "https://sts."),
    ("sso", "https://portal.sso."),
    ("sso_oidc", "https://oidc."),
];

#[derive(Debug)]
pub(super) struct Services {
    pub options: ClientOptions,
    /// How a usual URL begins, and the endpoint that the user wants in its place. The crate takes
    /// none for a profile's role.
    pub endpoints: Vec<(&'static str, String)>,
    /// Why a request failed. The crate would drop the cause, or show a body that echoes secrets.
    pub failure: Arc<OnceLock<RequestFailure>>,
}

impl HttpSend for Services {
    async fn http_send(&self, request: Request<Bytes>) -> Result<Response<Bytes>, Error> {
        self.send(request).await.map_err(|error| {
            let failure = RequestFailure::within(&*error, |_| "the request failed".to_owned());
            Error::unexpected(self.failure.get_or_init(|| failure).to_string())
        })
    }
}

impl Services {
    async fn send(&self, mut request: Request<Bytes>) -> Result<Response<Bytes>, BoxError> {
        let usual = request.uri().to_string();
        if let Some((_, endpoint)) = self.endpoints.iter().find(|it| usual.starts_with(it.0))
            && let Some(path) = request.uri().path_and_query()
        {
            *request.uri_mut() = format!("{}{path}", endpoint.trim_end_matches('/')).parse()?;
        }
        *request.extensions_mut() = OwnRequest::default().extensions();
        // Keys last far longer than a connection would.
        let client = Connector::default().connect(&self.options)?;
        let (head, body) = client.execute(request.map(Into::into)).await?.into_parts();
        Ok(Response::from_parts(head, body.bytes().await?))
    }
}
