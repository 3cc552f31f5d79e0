package v1

import (
	"embed"
	"io/fs"
)

//go:embed crds/*.yaml
var crds embed.FS

// CRDs returns the CustomResourceDefinitions of this API, one YAML file for each kind.
func CRDs() (fs.FS, error) { return fs.Sub(crds, "crds") }
