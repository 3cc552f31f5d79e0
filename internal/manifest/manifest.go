// Package manifest reads the YAML or JSON files that "davit apply" takes.
package manifest

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilyaml "k8s.io/apimachinery/pkg/util/yaml"
	"sigs.k8s.io/json"
	"sigs.k8s.io/yaml"

	"davit.dev/davit/api/spec"
	v1 "davit.dev/davit/api/v1"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/text"
)

// MaxObjects bounds the objects of one manifest.
const MaxObjects = 1000

// Manifest is objects by kind, in the order to save them.
type Manifest struct {
	Namespaces []*corev1.Namespace
	// Secrets have their stringData moved into data.
	Secrets []*corev1.Secret
	Apps    []*v1.App
}

func (m *Manifest) size() int { return len(m.Namespaces) + len(m.Secrets) + len(m.Apps) }

// Parse refuses unknown kinds and fields. An object with no namespace gets the one given.
func Parse(data []byte, namespace string) (*Manifest, error) {
	content, err := text.Decode(data)
	if err != nil {
		return nil, fault.Errorf(fault.Invalid, "cannot read the manifest: %w", err)
	}
	m := new(Manifest)
	for documents := utilyaml.NewYAMLReader(bufio.NewReader(strings.NewReader(content))); ; {
		number := m.size() + 1
		document, err := documents.Read()
		switch {
		case errors.Is(err, io.EOF) && number == 1:
			return nil, fault.Errorf(fault.Invalid, "the manifest has no objects; write an App with apiVersion %s", v1.GroupVersion)
		case errors.Is(err, io.EOF):
			return m, nil
		case err == nil:
			err = m.add(document, namespace)
		}
		if err != nil {
			return nil, fault.Errorf(fault.Invalid, "object %d of the manifest: %w", number, err)
		} else if m.size() > MaxObjects {
			return nil, fault.Errorf(fault.TooLarge, "the manifest has more than %d objects; split it", MaxObjects)
		}
	}
}

func (m *Manifest) add(document []byte, namespace string) error {
	data, err := yaml.YAMLToJSONStrict(document)
	if err != nil {
		return fmt.Errorf("%w; correct the YAML", err)
	} else if string(data) == "null" {
		return nil
	}
	var header metav1.PartialObjectMetadata
	if err := json.UnmarshalCaseSensitivePreserveInts(data, &header); err != nil {
		return errors.New("it is not a Kubernetes object; give it apiVersion, kind and metadata.name")
	}
	namespace = cmp.Or(header.Namespace, namespace)
	switch header.APIVersion + " " + header.Kind {
	case v1.GroupVersion.String() + " App":
		app, err := decode[v1.App](data)
		app.Namespace, m.Apps = namespace, append(m.Apps, app)
		return cmp.Or(err, spec.ValidateName(app.Name), spec.ValidateNamespace(namespace), app.Spec.Validate())
	case "v1 Secret":
		secret, err := decode[corev1.Secret](data)
		secret.Namespace, m.Secrets = namespace, append(m.Secrets, secret)
		for key, value := range secret.StringData {
			if secret.Data == nil {
				secret.Data = map[string][]byte{}
			}
			secret.Data[key] = []byte(value)
		}
		secret.StringData = nil
		return cmp.Or(err, spec.ValidateNamespace(namespace))
	case "v1 Namespace":
		ns, err := decode[corev1.Namespace](data)
		m.Namespaces = append(m.Namespaces, ns)
		return cmp.Or(err, spec.ValidateNamespace(ns.Name))
	}
	return fmt.Errorf("its apiVersion is %.60q and its kind %.60q; apply takes App (%s), Secret and Namespace (v1)", header.APIVersion, header.Kind, v1.GroupVersion)
}

func decode[T v1.App | corev1.Secret | corev1.Namespace](data []byte) (*T, error) {
	object := new(T)
	unknown, err := json.UnmarshalStrict(data, object)
	if err != nil {
		return object, fmt.Errorf("%w; correct the value, and put quotes around text that looks like a number", err)
	} else if len(unknown) > 0 {
		return object, fmt.Errorf("%w; `kubectl explain` lists the fields", errors.Join(unknown...))
	}
	return object, nil
}
