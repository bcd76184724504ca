//! Lists a store, page by page, and a large folder's subfolders side by side.

use super::client::StoreClient;
use super::pages::{ListedObject, ListingPage, ListingScope};
use crate::error::{Error, ErrorKind, Result};
use crate::sources::threads::map_over_the_network;

/// With this many subfolders, each is listed to its full depth.
const ENOUGH_SUBFOLDERS: usize = 16;
/// With more, a request for each may well take longer than the pages of all of them.
const MOST_SUBFOLDERS: usize = 32_768;
/// How many levels are searched for enough subfolders.
const MOST_LEVELS: usize = 3;

/// Fetches the pages in turn. Each has a time-out and retries of its own, since a bucket may have
/// thousands.
pub(super) fn pages<'a>(
    client: &'a StoreClient,
    scope: &'a ListingScope<'a>,
) -> impl Iterator<Item = Result<ListingPage>> + 'a {
    let mut token: Option<String> = None;
    let mut has_ended = false;
    std::iter::from_fn(move || {
        if has_ended {
            return None;
        }
        let page = page_after(client, scope, token.as_deref());
        token = page.as_ref().ok().and_then(|page| page.next.clone());
        has_ended = token.is_none();
        Some(page)
    })
}

fn page_after(
    client: &StoreClient,
    scope: &ListingScope,
    token: Option<&str>,
) -> Result<ListingPage> {
    let page = client.with_retries(async |store| store.page(scope, token).await)?;
    if token.is_some() && page.next.as_deref() == token {
        return Err(Error::new(
            ErrorKind::Io,
            "the server lists the same page again and again",
        ));
    }
    Ok(page)
}

/// Joins all the pages of one listing.
pub(super) fn whole(client: &StoreClient, prefix: &str, is_deep: bool) -> Result<ListingPage> {
    let mut all = ListingPage::default();
    for page in pages(client, &ListingScope { prefix, is_deep }) {
        let page = page?;
        all.objects.extend(page.objects);
        all.folders.extend(page.folders);
    }
    Ok(all)
}

/// Lists the objects at any depth. A page has 1,000 of them and needs the page before it, so a
/// million would take minutes if the subfolders were not listed at once.
pub(super) fn in_parallel(client: &StoreClient, prefix: &str) -> Result<Vec<ListedObject>> {
    let list_each = |folders: &[String], is_deep| {
        map_over_the_network(folders.len(), |index| {
            whole(client, &folders[index], is_deep)
        })
    };
    let mut objects = Vec::new();
    let mut folders = vec![prefix.to_owned()];
    for _ in 0..MOST_LEVELS {
        if folders.len() >= ENOUGH_SUBFOLDERS {
            break;
        }
        let level = list_each(&folders, false)?;
        let subfolders = level.iter().map(|page| page.folders.len()).sum::<usize>();
        if subfolders > MOST_SUBFOLDERS {
            break;
        }
        folders.clear();
        for page in level {
            objects.extend(page.objects);
            folders.extend(page.folders);
        }
    }
    for page in list_each(&folders, true)? {
        objects.extend(page.objects);
    }
    Ok(objects)
}
