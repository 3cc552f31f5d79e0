package builtin

import (
	"bytes"
	"cmp"
	"encoding/json"
	"maps"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/fields"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func secrets() resource[*corev1.Secret] {
	secretType := func(s *corev1.Secret) string { return string(s.Type) }
	return resource[*corev1.Secret]{
		kind:       "Secret",
		empty:      &corev1.Secret{},
		emptyList:  &corev1.SecretList{},
		namespaced: true,
		defaults:   defaultSecret,
		validate:   validateSecret,
		fields:     func(s *corev1.Secret) fields.Set { return fields.Set{"type": secretType(s)} },
		columns: table[*corev1.Secret]{
			nameColumn[*corev1.Secret](0),
			{name: "Type", cell: secretType},
			{name: "Data", cell: func(s *corev1.Secret) string { return strconv.Itoa(len(s.Data)) }},
			ageColumn[*corev1.Secret](),
		},
	}
}

func defaultSecret(s *corev1.Secret) {
	s.Type = cmp.Or(s.Type, corev1.SecretTypeOpaque)
	for key, value := range s.StringData {
		if s.Data == nil {
			s.Data = map[string][]byte{}
		}
		s.Data[key] = []byte(value)
	}
	s.StringData = nil
}

// validateSecret returns errors that name keys and never values.
func validateSecret(s, old *corev1.Secret) field.ErrorList {
	data := field.NewPath("data")
	size, errs := validateKeys(data, s.Data)
	errs = append(errs, validateSize(size)...)
	errs = append(errs, validateSecretType(data, s)...)
	if old != nil {
		errs = append(errs, validation.ValidateImmutableField(s.Type, old.Type, field.NewPath("type"))...)
		errs = append(errs, validateImmutable(s.Immutable, old.Immutable, maps.EqualFunc(s.Data, old.Data, bytes.Equal))...)
	}
	return errs
}

// validateSecretType checks for the keys that a well-known type promises.
func validateSecretType(data *field.Path, s *corev1.Secret) (errs field.ErrorList) {
	has := func(key string) bool {
		_, ok := s.Data[key]
		return ok
	}
	require := func(key string) {
		if !has(key) {
			errs = append(errs, field.Required(data.Key(key), "a Secret of type "+string(s.Type)+" needs it"))
		}
	}
	requireJSON := func(key string) {
		require(key)
		if has(key) && json.Unmarshal(s.Data[key], &map[string]json.RawMessage{}) != nil {
			errs = append(errs, field.Invalid(data.Key(key), field.OmitValueType{}, "must be a JSON object"))
		}
	}
	switch s.Type {
	case corev1.SecretTypeTLS:
		require(corev1.TLSCertKey)
		require(corev1.TLSPrivateKeyKey)
	case corev1.SecretTypeSSHAuth:
		require(corev1.SSHAuthPrivateKey)
	case corev1.SecretTypeBasicAuth:
		if !has(corev1.BasicAuthUsernameKey) {
			require(corev1.BasicAuthPasswordKey)
		}
	case corev1.SecretTypeDockercfg:
		requireJSON(corev1.DockerConfigKey)
	case corev1.SecretTypeDockerConfigJson:
		requireJSON(corev1.DockerConfigJsonKey)
	}
	return errs
}
