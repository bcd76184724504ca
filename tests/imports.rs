//! The library's folders import one way only.

const ORDER: [&str; 13] = [
    "language", "error", "disk", "pipeline", "image", "decode", "augment", "cpu", "gpu", "sample", "sources",
    "stages", "python",
];

#[test]
fn each_module_imports_only_those_before_it() {
    let place = |module: &str| ORDER.iter().position(|known| *known == module);
    let files = walkdir::WalkDir::new("src").into_iter().map(|entry| entry.unwrap().into_path());
    for file in files.filter(|path| path.is_file() && !path.ends_with("lib.rs")) {
        let module = file.with_extension("").iter().nth(1).and_then(|name| place(name.to_str()?));
        let module = module.unwrap_or_else(|| panic!("{file:?} has no place in the order"));
        let text = std::fs::read_to_string(&file).unwrap();
        let code = text.lines().filter(|line| !line.trim_start().starts_with("//"));
        for path in code.flat_map(|line| line.split("crate::").skip(1)) {
            let imported = path.split(|sign: char| !sign.is_alphanumeric()).next().and_then(place);
            assert!(imported.is_some_and(|imported| imported <= module), "{file:?} imports crate::{path}");
        }
    }
}
