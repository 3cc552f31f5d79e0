package framework

// Dependencies says how an app's packages are installed.
type Dependencies struct {
	PackageManager string `json:"packageManager,omitempty"`

	// Install runs in InstallDir, which is above the app's directory for a member of a workspace.
	Install    Command `json:"install,omitempty"`
	InstallDir string  `json:"installDir,omitempty"`
}

// kept returns glob patterns for what an install leaves in the workspace, if it can be reused.
func (Dependencies) kept() []string { return nil }
