package spec_test

import (
	"encoding/json"
	"reflect"
	"testing"

	"davit.dev/davit/api/spec"
)

func expect(t *testing.T, got, want spec.Config) {
	t.Helper()
	if !reflect.DeepEqual(got, want) {
		g, _ := json.Marshal(got)
		w, _ := json.Marshal(want)
		t.Errorf("\n got %s\nwant %s", g, w)
	}
}

// fill sets every field under v, so that a field added later is tested too.
func fill(t *testing.T, v reflect.Value) {
	t.Helper()
	switch v.Kind() {
	case reflect.Struct:
		for i := range v.NumField() {
			fill(t, v.Field(i))
		}
	case reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		fill(t, v.Elem())
	case reflect.Slice:
		v.Set(reflect.MakeSlice(v.Type(), 1, 1))
		fill(t, v.Index(0))
	case reflect.Map:
		v.Set(reflect.MakeMap(v.Type()))
		v.SetMapIndex(reflect.Zero(v.Type().Key()), reflect.Zero(v.Type().Elem()))
	case reflect.String:
		v.SetString("set")
	case reflect.Bool:
		v.SetBool(true)
	case reflect.Int32, reflect.Int64:
		v.SetInt(1)
	default:
		t.Fatalf("cannot fill a %s", v.Type())
	}
}

func TestOverForgetsNoField(t *testing.T) {
	var full, empty spec.Config
	fill(t, reflect.ValueOf(&full).Elem())
	expect(t, full.Over(empty), full)
	expect(t, empty.Over(full), full)
	expect(t, empty.Over(empty), empty)
}

func TestUpperLayerWinsAndNeitherChanges(t *testing.T) {
	const upper = `{"framework":"go", "build":{"command":"make"}, "run":{"env":{"A":""}, "secrets":["app"]}, "serving":{"dozeAfter":"0s", "scale":{"min":0}}}`
	const lower = `{"framework":"node", "build":{"command":"tsc", "output":"dist"}, "run":{"env":{"A":"1", "B":"2"}, "secrets":["file"]}, "serving":{"dozeAfter":"1m", "scale":{"min":2, "max":3}}}`
	app, file := config(t, upper), config(t, lower)
	merged := app.Over(file)
	expect(t, merged, config(t, `{"framework":"go", "build":{"command":"make", "output":"dist"},
		"run":{"env":{"A":"", "B":"2"}, "secrets":["file", "app"]}, "serving":{"dozeAfter":"0s", "scale":{"min":0, "max":3}}}`))

	merged.Run.Env["C"], merged.Run.Secrets[0] = "3", "changed"
	expect(t, app, config(t, upper))
	expect(t, file, config(t, lower))
}

func TestDefaultsFillOnlyWhatIsUnset(t *testing.T) {
	for given, want := range map[string]string{
		`{}`: `{"run":{"startTimeout":"30s", "stopTimeout":"30s"},
			"serving":{"type":"native", "dozeAfter":"30s", "sleepAfter":"15m", "scale":{"min":0, "max":1, "concurrency":50}}}`,
		`{"run":{"stopTimeout":"0s"}, "serving":{"sleepAfter":"1h", "scale":{"min":3}}}`: `{"run":{"startTimeout":"30s", "stopTimeout":"0s"},
			"serving":{"type":"native", "dozeAfter":"30s", "sleepAfter":"1h", "scale":{"min":3, "max":3, "concurrency":50}}}`,
	} {
		c := config(t, given)
		c.Run, c.Serving = c.Run.WithDefaults(), c.Serving.WithDefaults()
		expect(t, c, config(t, want))
		if err := c.Validate(); err != nil {
			t.Error(err)
		}
	}
}
