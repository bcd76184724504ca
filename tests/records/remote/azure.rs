//! Which of the options, the variables and the connection strings gives Azure's account and keys.

use super::support::{endpoint, object, read_in, requests};
use crate::harness::{Suite, tests};
use crate::http_server::{Request, Server};

const STRING: &str = "AZURE_STORAGE_CONNECTION_STRING";
/// This is "dummy" in Base64.
const KEY: &str = "ZHVtbXk=";

pub fn add_to(suite: &mut Suite) {
    tests!(suite.plain:
        the_variables_of_azures_command_line_work,
        connection_strings_work,
        accounts_and_identities_are_not_mixed,
        a_bad_connection_string_is_refused_unseen,
    );
}

type Pairs<'a> = &'a [(&'a str, &'a str)];

/// Reads a shard, with a server's URL for each `SERVER` in the values. Returns what is printed, and
/// the server's requests.
fn read(variables: Pairs, options: Pairs) -> (String, Vec<Request>) {
    let home = tempfile::tempdir().unwrap();
    let server = Server::start(|_, _| object());
    let pairs = [variables, options].concat();
    let fill = |(_, value): &(&str, &str)| value.replace("SERVER", &endpoint(&server));
    let values: Vec<_> = pairs.iter().map(fill).collect();
    let names = pairs.iter().map(|(name, _)| *name);
    let filled: Vec<_> = names.zip(values.iter().map(String::as_str)).collect();
    let (variables, options) = filled.split_at(variables.len());
    let printed = read_in(home.path(), variables, "az://photos/a.tar", options);
    (printed, requests(&server))
}

/// Checks the path of the one request, and how its Authorization begins.
#[track_caller]
fn assert_asks(variables: Pairs, options: Pairs, path: &str, authorization: Option<&str>) {
    let (printed, asked) = read(variables, options);
    assert_eq!(printed, "7");
    assert_eq!(asked[0].path, path);
    let sent = asked[0].authorization.as_deref();
    assert_eq!(sent.and_then(|it| it.split(':').next()), authorization);
}

fn the_variables_of_azures_command_line_work() {
    let account = ("AZURE_STORAGE_ACCOUNT", "lab");
    let server = ("AZURE_STORAGE_SERVICE_ENDPOINT", "SERVER");
    let key = ("AZURE_STORAGE_KEY", KEY);
    assert_asks(
        &[account, server, key],
        &[],
        "/photos/a.tar",
        Some("SharedKey lab"),
    );
    let signature = ("AZURE_STORAGE_SAS_TOKEN", "?sv=1&sig=a%2Bb");
    assert_asks(
        &[account, server, signature],
        &[],
        "/photos/a.tar?sv=1&sig=a%2Bb",
        None,
    );
    let (refusal, _) = read(&[server, key], &[]);
    assert!(refusal.contains("set AZURE_STORAGE_ACCOUNT"), "{refusal}");
}

fn connection_strings_work() {
    let with_key = format!("AccountName=lab;AccountKey={KEY};BlobEndpoint=SERVER/lab/;");
    let signed = Some("SharedKey lab");
    assert_asks(&[(STRING, &with_key)], &[], "/lab/photos/a.tar", signed);
    assert_asks(
        &[],
        &[("connection_string", &with_key)],
        "/lab/photos/a.tar",
        signed,
    );

    let with_signature = "BlobEndpoint=SERVER;SharedAccessSignature=sv=1&sig=a%3D";
    assert_asks(
        &[(STRING, with_signature)],
        &[],
        "/photos/a.tar?sv=1&sig=a%3D",
        None,
    );

    let emulator = [
        (STRING, "UseDevelopmentStorage=true"),
        ("AZURITE_BLOB_STORAGE_URL", "SERVER"),
    ];
    let path = "/devstoreaccount1/photos/a.tar";
    assert_asks(&emulator, &[], path, Some("SharedKey devstoreaccount1"));
}

fn accounts_and_identities_are_not_mixed() {
    let text = format!("AccountName=lab;AccountKey={KEY};BlobEndpoint=SERVER/lab");
    let string = (STRING, &*text);
    // `object_store` would prefer the key to the option's signature.
    assert_asks(
        &[string],
        &[("sas_token", "sig=1")],
        "/lab/photos/a.tar?sig=1",
        None,
    );

    // It would prefer the application to the string's signature.
    let application = [
        (
            STRING,
            "BlobEndpoint=SERVER/lab;SharedAccessSignature=sig=2",
        ),
        ("AZURE_CLIENT_ID", "dummy"),
        ("AZURE_TENANT_ID", "dummy"),
        ("AZURE_CLIENT_SECRET", "dummy"),
        ("AZURE_AUTHORITY_HOST", "SERVER"),
    ];
    assert_asks(&application, &[], "/lab/photos/a.tar?sig=2", None);

    // Another account gets the machine's identity, and this machine has none.
    let other = [("account_name", "other"), ("endpoint", "SERVER")];
    let (refusal, asked) = read(&[string], &other);
    assert!(
        refusal.contains("no credentials") && asked.is_empty(),
        "{refusal}"
    );

    let (refusal, _) = read(&[], &[other[0], other[1], ("connection_string", &text)]);
    assert!(refusal.contains("another account"), "{refusal}");
}

fn a_bad_connection_string_is_refused_unseen() {
    for (text, cause) in [
        ("s3same", "connection string"),
        ("AccountKey=s3same", "connection string"),
        (
            "AccountName=lab,AccountKey=s3same;BlobEndpoint=SERVER",
            "connection string",
        ),
        ("AccountName=lab;BlobEndpoint=s3same", "endpoint"),
        (
            "AccountName=lab;AccountKey=s3same!;BlobEndpoint=SERVER",
            "Key",
        ),
    ] {
        let (refusal, _) = read(&[(STRING, text)], &[]);
        assert!(
            refusal.contains(cause) && !refusal.contains("s3same"),
            "{refusal}"
        );
    }
    // It is no matter where the options are enough.
    let options = [
        ("account_name", "lab"),
        ("endpoint", "SERVER"),
        ("token", "t"),
    ];
    assert_asks(
        &[(STRING, "s3same")],
        &options,
        "/photos/a.tar",
        Some("Bearer t"),
    );
}
