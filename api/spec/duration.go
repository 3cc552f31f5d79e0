package spec

import (
	"fmt"
	"regexp"
	"time"
)

// Duration is a length of time such as "500ms", "30s" or "1h30m".
// +kubebuilder:validation:MaxLength=24
// +kubebuilder:validation:XValidation:rule="self.matches('^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$')",message="must be a length of time such as 30s, 15m or 1h30m"
type Duration string

var durationPattern = regexp.MustCompile(`^([0-9]{1,5}([.][0-9]+)?(ms|s|m|h))+$`)

// Validate reports whether d is unset or well formed.
func (d Duration) Validate() error {
	if d != "" && (len(d) > 24 || !durationPattern.MatchString(string(d))) {
		return fmt.Errorf("%q is not a length of time; write it as 30s, 15m or 1h30m", d)
	}
	return nil
}

// Value returns d as a [time.Duration]. It is zero if d is unset or not valid.
func (d Duration) Value() time.Duration {
	v, _ := time.ParseDuration(string(d))
	return v
}
