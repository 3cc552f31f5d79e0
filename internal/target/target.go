// Package target holds what every target has in common. A target is who serves a Release.
package target

import (
	"crypto/tls"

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
	// Releases are all that the App keeps, newest first.
	Releases []Release
	// Traffic divides requests among some of them. It is empty until a deploy has succeeded.
	Traffic []v1.Traffic
	// Serving is merged, and has its defaults.
	Serving spec.Serving
	// Certificates are those that Serving names.
	Certificates []*tls.Certificate
}

// Served is what a target has made of a [Routing].
type Served struct {
	URL string
	// Domains are those of the hosts that were asked for which the app now holds.
	Domains []spec.Domain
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
