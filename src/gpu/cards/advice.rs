//! Says why the shaders cannot run on a card that is there, and what to do about it.

use libloading::Library;

const NO_LOADER: &str =
    "The Vulkan loader is missing: install libvulkan1, or on Fedora vulkan-loader.";
const NO_EGL: &str = "NVIDIA's Vulkan driver needs libEGL, which is missing: install libegl1, or \
    on Fedora libglvnd-egl.";
const NO_GRAPHICS: &str = "A container needs NVIDIA_DRIVER_CAPABILITIES=compute,utility,graphics, \
    and libegl1 and libxext6. A host needs the driver's graphics libraries: on Ubuntu, \
    libnvidia-gl of the driver's version.";
const IN_WSL: &str =
    "Under WSL, NVIDIA's driver has CUDA but no Vulkan: run on Linux or on Windows itself.";
const NO_RADV: &str = "Install mesa-vulkan-drivers, if Mesa's RADV supports the card.";

pub(super) fn for_nvidia(card: &str) -> String {
    let unseen = format!("Vulkan does not see {card}.");
    if is_wsl() {
        return format!("{unseen} {IN_WSL}");
    }
    let mut sentences = vec![unseen.as_str()];
    if lacks("libvulkan.so.1") {
        sentences.push(NO_LOADER);
    }
    if lacks("libEGL.so.1") {
        sentences.push(NO_EGL);
    }
    sentences.push(NO_GRAPHICS);
    sentences.join(" ")
}

pub(super) fn for_mig(slice: &str) -> String {
    format!(
        "Vulkan does not run on {slice}, which is a MIG slice. The shaders need a whole card, \
         with MIG turned off."
    )
}

pub(super) fn for_amd(card: &str) -> String {
    let unseen = format!("Vulkan does not see {card}.");
    if lacks("libvulkan.so.1") {
        return format!("{unseen} {NO_LOADER} {NO_RADV}");
    }
    format!("{unseen} {NO_RADV}")
}

fn is_wsl() -> bool {
    // A container does not get the variable, but it does get the device.
    std::env::var_os("WSL_DISTRO_NAME").is_some() || std::path::Path::new("/dev/dxg").exists()
}

/// Whether this is Linux, and the library cannot be loaded.
#[expect(unsafe_code, reason = "it loads a library")]
fn lacks(library: &str) -> bool {
    if !cfg!(target_os = "linux") {
        return false;
    }
    // SAFETY: it is one of the system's two loaders, which any graphics program opens.
    let Ok(loaded) = (unsafe { Library::new(library) }) else {
        return true;
    };
    // Unloading would run more of its code, so it stays.
    std::mem::forget(loaded);
    false
}
