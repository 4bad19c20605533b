//! Hash slots, and the buckets that spread users over them.

use proptest::prelude::*;
use signin_engine::bucket::{Bucket, MAX_SIZE, MAX_USER};
use signin_engine::slot::{retagged, slot};
use signin_engine::source::RosterCheck;

use crate::support::{refused, seeded};

/// The numbers are the replies of CLUSTER KEYSLOT on Redis 7.0.15.
#[test]
fn slots_are_the_servers() {
    for (key, expected) in [
        ("", 0),
        ("123456789", 12739),
        ("foo", 12182),
        ("sign:20250131", 6325),
        ("sign:{b3}:20250131", 11128),
        ("{user1000}.following", 3443),
        ("foo{}{bar}", 8363),
        ("foo{{bar}}zap", 4015),
        ("foo{bar}{zap}", 5061),
        ("}a{", 11710),
        ("{a", 10276),
        ("a}{b}", 3300),
        ("{}", 15257),
        ("签到:{用户}", 5340),
    ] {
        assert_eq!(slot(key.as_bytes()), expected, "{key}");
    }
    assert_eq!(slot(b"\xff\x00{\x80\x00}"), 7064);
}

#[test]
fn retagging_replaces_a_tag_or_adds_one() {
    assert_eq!(retagged(b"a:{old}:{b}", b"t"), b"a:{t}:{b}");
    assert_eq!(retagged(b"a:{}", b"t"), b"{t}:a:{}");
}

#[test]
fn a_bucket_has_a_size_and_an_index_that_ids_can_reach() {
    assert_eq!(Bucket::parse(b"2147483647", b"4294967296"), Ok(Bucket::of(MAX_USER, MAX_SIZE)));
    for (index, size) in [("0", "0"), ("0", "4294967297"), ("0", "1e6")] {
        refused(Bucket::parse(index.as_bytes(), size.as_bytes()), "size: ");
    }
    for (index, size) in [("-1", "10"), ("", "10"), ("2147483648", "4294967296")] {
        refused(Bucket::parse(index.as_bytes(), size.as_bytes()), "index: ");
    }
}

#[test]
fn the_last_bucket_ends_at_the_largest_id() {
    refused(Bucket::of(MAX_USER, 1000).bit(MAX_USER + 1), "9223372036854775000 to 9223372036854775807");
}

#[test]
fn a_template_is_filled_inside_its_hash_tag() {
    let fill = |template: &str| Bucket { index: 12, size: 10 }.fill(template.as_bytes());
    assert_eq!(fill("sign:{b%b}:%F").unwrap(), b"sign:{b12}:%F");
    assert_eq!(fill("{%b-%b}").unwrap(), b"{12-12}");
    for template in ["sign:%b:%F", "{b}:%b", "{}{%b}", "{%b"] {
        refused(fill(template), "needs %b inside its hash tag");
    }
    refused(fill("{%b}:%b"), "is not a field");
    refused(fill("{%b%Y}"), "has another field beside %b");
    refused(fill("{%%b}"), "needs %b inside its hash tag");
    refused(Bucket::of(1000, 1).fill(format!("{:x<1024}", "{%b}").as_bytes()), "the limit is 1024");
    refused(fill(&"{%b}".repeat(257)), "the limit is 1024");
}

#[test]
fn a_roster_with_a_user_past_the_size_is_refused() {
    let bucket = Bucket { index: 3, size: 10 };
    for roster in [&[][..], &[0xff], &[0xff, 0xc0], &[0xff, 0xc0, 0]] {
        assert_eq!(bucket.check_roster(b"r", roster), Ok(()));
    }
    for roster in [&[0, 0x20][..], &[0, 0, 0x80]] {
        refused(bucket.check_roster(b"r", roster), "'r' has users outside a bucket of size 10");
        let allocated_ahead = [roster, &[0; 100_000]].concat();
        refused(bucket.check_roster(b"r", &allocated_ahead), "outside a bucket");
        refused(bucket.check_roster(b"r", &[&[0; 100_000], roster].concat()), "outside a bucket");
    }
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_user_is_in_one_bucket(
        user in prop_oneof![0..100u64, 0..=MAX_USER],
        size in prop_oneof![1..5u64, 1..=MAX_SIZE],
    ) {
        let bucket = Bucket::of(user, size);
        prop_assert_eq!(bucket.bit(user), Ok(user % size));
        prop_assert_eq!(bucket.first_user() + user % size, user);
        for index in bucket.index.checked_sub(1).into_iter().chain([bucket.index + 1]) {
            refused(Bucket { index, size }.bit(user), "is not in bucket");
        }
    }
}

#[test]
fn a_template_is_a_text_with_a_bucket_field() {
    for text in ["s:{b%b}:%F", "s:%b", "100%%%b"] {
        assert!(Bucket::is_template(text.as_bytes()), "{text}");
    }
    for text in ["s:{b}:%F", "100%%b", "%"] {
        assert!(!Bucket::is_template(text.as_bytes()), "{text}");
    }
}

#[test]
fn only_a_templates_own_keys_have_an_index() {
    let index = |template: &str, key: &str| Bucket::index_in(template.as_bytes(), key.as_bytes());
    assert_eq!(index("s:{b%b}:%Y%m%d", "s:{b12}:20250131"), Some(12));
    assert_eq!(index("%F:{%b00}", "2025-01-31:{700}"), Some(7));
    assert_eq!(index("paid:{b%b}", "paid:{b3}"), Some(3));
    assert_eq!(index("s:{b%b}:%Y%m%d", "s:{b12}:u:7:2025"), None);
    assert_eq!(index("s:{b%b}:%Y%m%d", "s:{b012}:20250131"), None);
}

#[test]
fn a_glob_escapes_the_templates_own_wildcards() {
    assert_eq!(Bucket::glob(br"a[1]*\:{b%b}:%Y-%-m-%-d"), br"a\[1\]\*\\:{b*}:*-*-*");
}
