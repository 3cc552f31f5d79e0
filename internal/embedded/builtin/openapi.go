package builtin

import (
	"reflect"
	"strings"

	eventsv1 "k8s.io/api/events/v1"
	generated "k8s.io/apiextensions-apiserver/pkg/generated/openapi"
	"k8s.io/kube-openapi/pkg/common"
	"k8s.io/kube-openapi/pkg/validation/spec"
)

// model is what every struct in k8s.io/api implements.
type model interface {
	OpenAPIModelName() string
}

type documented interface {
	SwaggerDoc() map[string]string
}

// OpenAPIDefinitions describes the built-in kinds, and those of the apiextensions server. Server-side
// apply and kubectl explain need it. The built-in ones are derived from their Go types.
func OpenAPIDefinitions(ref common.ReferenceCallback) map[string]common.OpenAPIDefinition {
	d := describer{ref: ref, definitions: generated.GetOpenAPIDefinitions(ref)}
	for _, obj := range append(coreTypes(), &eventsv1.EventList{}) {
		d.define(reflect.TypeOf(obj).Elem())
	}
	return d.definitions
}

type describer struct {
	ref         common.ReferenceCallback
	definitions map[string]common.OpenAPIDefinition
}

// define adds a struct and all that it refers to, and returns its name.
func (d describer) define(t reflect.Type) string {
	name := reflect.New(t).Interface().(model).OpenAPIModelName()
	if _, ok := d.definitions[name]; !ok {
		var def common.OpenAPIDefinition
		def.Schema.Typed("object", "").WithDescription(docs(t)[""])
		d.addFields(&def, t)
		d.definitions[name] = def
	}
	return name
}

func (d describer) addFields(def *common.OpenAPIDefinition, t reflect.Type) {
	for f := range t.Fields() {
		name, _, _ := strings.Cut(f.Tag.Get("json"), ",")
		if name == "" { // inlined
			d.addFields(def, f.Type)
			continue
		}
		def.Schema.SetProperty(name, *d.schema(def, f.Type).WithDescription(docs(t)[name]))
	}
}

func (d describer) schema(parent *common.OpenAPIDefinition, t reflect.Type) *spec.Schema {
	switch t.Kind() {
	case reflect.Pointer:
		return d.schema(parent, t.Elem())
	case reflect.Struct:
		name := d.define(t)
		parent.Dependencies = append(parent.Dependencies, name)
		return &spec.Schema{SchemaProps: spec.SchemaProps{Ref: d.ref(name)}}
	case reflect.Map:
		return spec.MapProperty(d.schema(parent, t.Elem()))
	case reflect.Slice:
		if t.Elem().Kind() == reflect.Uint8 {
			return spec.StrFmtProperty("byte")
		}
		return spec.ArrayProperty(d.schema(parent, t.Elem()))
	default:
		return new(spec.Schema).Typed(common.OpenAPITypeFormat(t.Kind().String()))
	}
}

// docs returns the comments of a struct's fields by JSON name, and its own under "".
func docs(t reflect.Type) map[string]string {
	if d, ok := reflect.New(t).Interface().(documented); ok {
		return d.SwaggerDoc()
	}
	return nil
}
