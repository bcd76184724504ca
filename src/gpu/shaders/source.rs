//! A module's WGSL, and the checks that naga adds to it.

pub(crate) struct ModuleSource {
    pub wgsl: String,
    has_users_code: bool,
}

impl ModuleSource {
    /// Takes code in which every loop ends, whatever is in the buffers.
    pub fn of_ours(wgsl: String) -> Self {
        Self {
            wgsl,
            has_users_code: false,
        }
    }

    /// Takes code that includes a user's functions, whose loops may never end.
    pub fn with_users_code(wgsl: String) -> Self {
        Self {
            wgsl,
            has_users_code: true,
        }
    }

    /// Returns the checks that naga is to add. Bounds and divisions are always checked.
    ///
    /// naga can also give every loop a 64-bit counter, in case it never ends. That costs each turn
    /// six instructions, so only a user's code gets it.
    pub fn checks(&self) -> wgpu::ShaderRuntimeChecks {
        let mut checks = wgpu::ShaderRuntimeChecks::checked();
        checks.force_loop_bounding = self.has_users_code;
        checks
    }

    #[expect(unsafe_code, reason = "wgpu has no safe way to leave a check out")]
    pub fn parse(self, device: &wgpu::Device) -> wgpu::ShaderModule {
        let checks = self.checks();
        let source = wgpu::ShaderSource::Wgsl(self.wgsl.into());
        let descriptor = wgpu::ShaderModuleDescriptor {
            label: Some("feedline"),
            source,
        };
        // SAFETY: only loop bounding is ever off, which requires that no loop is endless. Each loop
        // in `shaders` moves a counter towards a limit that is fixed before it starts, and cannot
        // step over it.
        unsafe { device.create_shader_module_trusted(descriptor, checks) }
    }
}
