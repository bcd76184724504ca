//! The library's folders import one way only, and the engine knows nothing of what it carries.

use std::path::{Path, PathBuf};

/// The modules of `src`. Each may import only those before it.
const ORDER: [&str; 13] = [
    "error", "disk", "simd", "pipeline", "image", "decode", "sample", "sources", "augment", "cpu",
    "gpu", "stages", "python",
];

/// The same for the folders of `src/pipeline`.
const ENGINE_ORDER: [&str; 4] = ["random", "profile", "runtime", "dataset"];

/// No name or message in the engine has one of these words in it.
const FOREIGN_TO_THE_ENGINE: [&str; 15] = [
    "cuda", "gil", "gpu", "image", "images", "jpeg", "lazy", "pixel", "pixels", "python",
    "reduced", "shader", "shaders", "tensor", "wgpu",
];

fn files_in(folder: &str) -> Vec<PathBuf> {
    let paths = walkdir::WalkDir::new(folder)
        .into_iter()
        .map(|entry| entry.unwrap().into_path());
    let files: Vec<_> = paths.filter(|path| path.is_file()).collect();
    assert!(!files.is_empty(), "{folder} has no files");
    files
}

/// A file's lines, without those that are comments.
fn code_of(file: &Path) -> Vec<String> {
    let text = std::fs::read_to_string(file).unwrap();
    text.lines()
        .filter(|line| !line.trim_start().starts_with("//"))
        .map(str::to_owned)
        .collect()
}

/// Checks that each module in `folder` imports only those before it, which begin with `prefix`.
fn assert_imports_in_order(folder: &str, prefix: &str, order: &[&str]) {
    let place = |module: &str| order.iter().position(|known| *known == module);
    for file in files_in(folder) {
        let inside = file.strip_prefix(folder).unwrap().with_extension("");
        let module = inside.iter().next().unwrap().to_str().unwrap();
        if module == "lib" || module == "mod" {
            continue;
        }
        let own = place(module).unwrap_or_else(|| panic!("{file:?} has no place in the order"));
        for line in code_of(&file) {
            for path in line.split(prefix).skip(1) {
                let imported = path
                    .split(|sign: char| !sign.is_alphanumeric())
                    .next()
                    .and_then(place);
                assert!(
                    imported.is_some_and(|imported| imported <= own),
                    "{file:?} imports {prefix}{path}"
                );
            }
        }
    }
}

/// The words of a line in lower case. `maxLen` and `max_len` are both two.
fn words_of(line: &str) -> Vec<String> {
    let mut spaced = String::new();
    let mut follows_lower_case = false;
    for sign in line.chars() {
        if sign.is_uppercase() && follows_lower_case {
            spaced.push(' ');
        }
        spaced.push(if sign.is_alphabetic() { sign } else { ' ' });
        follows_lower_case = sign.is_lowercase();
    }
    spaced.split_whitespace().map(str::to_lowercase).collect()
}

#[test]
fn each_module_imports_only_those_before_it() {
    assert_imports_in_order("src", "crate::", &ORDER);
}

#[test]
fn each_folder_of_the_engine_imports_only_those_before_it() {
    assert_imports_in_order("src/pipeline", "crate::pipeline::", &ENGINE_ORDER);
}

#[test]
fn neither_samples_nor_sources_import_the_gpu() {
    for file in files_in("src/sample")
        .into_iter()
        .chain(files_in("src/sources"))
    {
        assert!(
            !code_of(&file).iter().any(|line| line.contains("gpu::")),
            "{file:?} imports the GPU's code"
        );
    }
}

#[test]
fn the_engine_names_no_image_gpu_or_python() {
    assert_eq!(
        words_of("Role::OnGpu { accepts_lazy }"),
        ["role", "on", "gpu", "accepts", "lazy"]
    );
    for file in files_in("src/pipeline") {
        for line in code_of(&file) {
            // The standard library's type has nothing to do with lazy images.
            for word in words_of(&line.replace("LazyLock", "")) {
                assert!(
                    !FOREIGN_TO_THE_ENGINE.contains(&word.as_str()),
                    "{file:?} says {word:?} in: {line}"
                );
            }
        }
    }
}
