// Package target holds what every target has in common. A target is who serves a Release.
package target

import (
	"k8s.io/apimachinery/pkg/types"

	"davit.dev/davit/api/spec"
	v1 "davit.dev/davit/api/v1"
	"davit.dev/davit/internal/scale"
)

// Release is a Release with the values of its secrets.
type Release struct {
	*v1.Release
	Secrets spec.Env
}

// Routing is all that a target is told of an App.
type Routing struct {
	App types.NamespacedName
	// Releases are all that the App keeps.
	Releases []Release
	// Traffic divides requests among some of them. It is empty until a deploy has succeeded.
	Traffic []v1.Traffic
	// Serving is merged, and has its defaults.
	Serving spec.Serving
}

// Observation is what a target sees of the Releases that have an App's traffic.
type Observation struct {
	State     scale.State
	Instances int
	// Min is how many instances are kept however idle the app is.
	Min int
	// Problem is the last failure of an instance, or nil.
	Problem error
	// Down is set if no instance has recovered from Problem.
	Down bool
}
