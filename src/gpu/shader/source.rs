//! A module's WGSL, and the checks that naga adds to it.

pub(in crate::gpu) struct Source {
    pub wgsl: String,
    has_users_code: bool,
}

impl Source {
    /// For code in which every loop ends, whatever is in the buffers.
    pub fn of_ours(wgsl: String) -> Self {
        Self { wgsl, has_users_code: false }
    }

    pub fn with_users_code(wgsl: String) -> Self {
        Self { wgsl, has_users_code: true }
    }

    /// naga gives every loop a 64-bit counter, in case it never ends. That costs every turn
    /// six instructions, so only a user's code gets it. Bounds and divisions are always checked.
    pub fn checks(&self) -> wgpu::ShaderRuntimeChecks {
        let mut checks = wgpu::ShaderRuntimeChecks::checked();
        checks.force_loop_bounding = self.has_users_code;
        checks
    }

    #[expect(unsafe_code, reason = "wgpu has no safe way to leave a check out")]
    pub fn parse(self, device: &wgpu::Device) -> wgpu::ShaderModule {
        let checks = self.checks();
        let source = wgpu::ShaderSource::Wgsl(self.wgsl.into());
        let descriptor = wgpu::ShaderModuleDescriptor { label: Some("feedline"), source };
        // SAFETY: only loop bounding is ever off, which requires that no loop is endless. Each loop in
        // `shaders` moves a counter towards a limit that is fixed before it starts, and cannot step over it.
        unsafe { device.create_shader_module_trusted(descriptor, checks) }
    }
}
