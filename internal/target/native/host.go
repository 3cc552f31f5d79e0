package native

import (
	"crypto/sha256"
	"encoding/hex"
	"net/url"
	"strings"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/types"
)

const maxLabel = 63

// label joins names into one DNS label, so that a wildcard certificate covers every host. No name
// has two dashes in a row, so no two lists give one label. Three dashes mark a shortened label.
func label(names ...string) string {
	whole := strings.Join(names, "--")
	if len(whole) <= maxLabel {
		return whole
	}
	sum := sha256.Sum256([]byte(whole))
	suffix := "---" + hex.EncodeToString(sum[:10])
	return whole[:maxLabel-len(suffix)] + suffix
}

func (t *Target) host(app types.NamespacedName) string {
	if app.Namespace == metav1.NamespaceDefault {
		return app.Name + "." + t.base.Hostname()
	}
	return label(app.Name, app.Namespace) + "." + t.base.Hostname()
}

// URL returns where an app answers.
func (t *Target) URL(app types.NamespacedName) string {
	u := url.URL{Scheme: t.base.Scheme, Host: t.host(app)}
	if port := t.base.Port(); port != "" {
		u.Host += ":" + port
	}
	return u.String()
}
