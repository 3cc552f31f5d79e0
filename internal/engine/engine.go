// Package engine holds what every engine has in common. An engine is where builds and instances run.
package engine

import (
	"davit.dev/davit/api/spec"
	v1 "davit.dev/davit/api/v1"
)

// Job is a Build with the values of its secrets.
type Job struct {
	Build   *v1.Build
	Secrets spec.Env
	// Started is called when the Build leaves the queue.
	Started func(spec.Plan)
}

// Built is the result of a [Job].
type Built struct {
	Plan     spec.Plan
	Artifact string
	Size     int64
}

// Workload is a Release with the values of its secrets.
type Workload struct {
	Release *v1.Release
	Secrets spec.Env
	// URL is the app's address, which its instances are told.
	URL string
}
