package builtin

import (
	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

// maxDataBytes bounds the values of one Secret or ConfigMap, taken together.
const maxDataBytes = corev1.MaxSecretSize

// validateKeys also returns the size of the values.
func validateKeys[V string | []byte](path *field.Path, data map[string]V) (size int, errs field.ErrorList) {
	for key, value := range data {
		size += len(value)
		errs = append(errs, invalid(path.Key(key), key, validation.IsConfigMapKey(key))...)
	}
	return size, errs
}

func validateSize(size int) field.ErrorList {
	if size > maxDataBytes {
		return field.ErrorList{field.TooLong(field.NewPath("data"), "", maxDataBytes)}
	}
	return nil
}

func validateImmutable(is, was *bool, sameData bool) field.ErrorList {
	const detail = "field is immutable when `immutable` is set; delete the object and create it again"
	switch {
	case was == nil || !*was:
		return nil
	case is == nil || !*is:
		return field.ErrorList{field.Forbidden(field.NewPath("immutable"), detail)}
	case !sameData:
		return field.ErrorList{field.Forbidden(field.NewPath("data"), detail)}
	}
	return nil
}
