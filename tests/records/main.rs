//! Every kind of source gives the samples that were stored in it, or an error that names the file.

mod arrays;
mod builders;
mod changes;
mod common;
mod damage;
#[path = "../support/harness.rs"]
mod harness;
#[cfg(feature = "remote")]
mod http_server;
mod layouts;
mod lists;
mod losses;
mod zips;

mod real_data;
#[cfg(feature = "remote")]
mod remote;
mod shards;
mod tars;

fn main() {
    // Some tests run this program again, to read under other environment variables.
    #[cfg(feature = "remote")]
    remote::support::read_if_asked();
    let mut suite = harness::Suite::default();

    arrays::add_to(&mut suite);
    changes::add_to(&mut suite);
    damage::add_to(&mut suite);
    layouts::add_to(&mut suite);
    lists::add_to(&mut suite);
    losses::add_to(&mut suite);

    real_data::add_to(&mut suite);
    #[cfg(feature = "remote")]
    remote::add_to(&mut suite);
    shards::add_to(&mut suite);
    tars::add_to(&mut suite);
    zips::add_to(&mut suite);
    suite.run();
}
