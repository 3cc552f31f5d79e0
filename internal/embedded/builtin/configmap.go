package builtin

import (
	"bytes"
	"maps"
	"strconv"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/apimachinery/pkg/util/validation/field"
)

func configMaps() resource[*corev1.ConfigMap] {
	return resource[*corev1.ConfigMap]{
		kind:       "ConfigMap",
		shortNames: []string{"cm"},
		empty:      &corev1.ConfigMap{},
		emptyList:  &corev1.ConfigMapList{},
		namespaced: true,
		validate:   validateConfigMap,
		columns: table[*corev1.ConfigMap]{
			nameColumn[*corev1.ConfigMap](0),
			{name: "Data", cell: func(c *corev1.ConfigMap) string { return strconv.Itoa(len(c.Data) + len(c.BinaryData)) }},
			ageColumn[*corev1.ConfigMap](),
		},
	}
}

func validateConfigMap(c, old *corev1.ConfigMap) field.ErrorList {
	textSize, errs := validateKeys(field.NewPath("data"), c.Data)
	binarySize, binaryErrs := validateKeys(field.NewPath("binaryData"), c.BinaryData)
	errs = append(errs, binaryErrs...)
	errs = append(errs, validateSize(textSize+binarySize)...)
	for key := range c.BinaryData {
		if _, ok := c.Data[key]; ok {
			errs = append(errs, field.Invalid(field.NewPath("binaryData").Key(key), key, "the key is also in data"))
		}
	}
	if old != nil {
		same := maps.Equal(c.Data, old.Data) && maps.EqualFunc(c.BinaryData, old.BinaryData, bytes.Equal)
		errs = append(errs, validateImmutable(c.Immutable, old.Immutable, same)...)
	}
	return errs
}
