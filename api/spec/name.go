package spec

import (
	"fmt"
	"regexp"
)

// MaxNameLength bounds the names of apps and tokens.
const MaxNameLength = 40

var namePattern = regexp.MustCompile(`^[a-z0-9]+(-[a-z0-9]+)*$`)

// ValidateName reports whether an app or a token may have this name. Two dashes are kept for
// Davit, which joins names with them to make hosts that cannot collide.
func ValidateName(name string) error {
	switch {
	case len(name) > MaxNameLength || !namePattern.MatchString(name):
		return fmt.Errorf("%.70q cannot be a name; use up to %d lower-case letters, digits and single dashes", name, MaxNameLength)
	case name == "davit":
		return fmt.Errorf("the name %s is reserved; choose another", name)
	}
	return nil
}

// ValidateNamespace reports whether a namespace of this name may hold apps.
func ValidateNamespace(name string) error {
	if len(name) > 63 || !namePattern.MatchString(name) {
		return fmt.Errorf("%.70q cannot be a namespace for apps; use up to 63 lower-case letters, digits and single dashes", name)
	}
	return nil
}
