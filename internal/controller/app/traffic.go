package app

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"

	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"davit.dev/davit/api/spec"
	v1 "davit.dev/davit/api/v1"
	"davit.dev/davit/internal/controller/outcome"
	"davit.dev/davit/internal/controller/task"
	"davit.dev/davit/internal/fault"
	"davit.dev/davit/internal/target"
	"davit.dev/davit/internal/variables"
)

// shiftTraffic makes the spec's traffic the status's, once every Release that gains by it is
// running. Until then, and if one fails, the traffic stays as it was.
func (p *pass) shiftTraffic(ctx context.Context) error {
	want, ok := p.wantedTraffic()
	if !ok || slices.Equal(want, p.app.Status.Traffic) {
		p.starts.Forget(p.key)
		return nil
	}
	var gaining []target.Release
	var names []string
	for _, t := range want {
		release := p.findRelease(t.Release)
		if release == nil || !release.Status.Ready() {
			return fault.Errorf("ReleaseUnavailable", "traffic names %s, which is not a healthy Release of this app; choose one from `davit releases %s`", t.Release, p.app.Name)
		}
		if t.Percent > 0 && v1.Share(p.app.Status.Traffic, t.Release) == 0 {
			r, err := p.withSecrets(ctx, release)
			if err != nil {
				return err
			}
			gaining, names = append(gaining, r), append(names, r.Name)
		}
	}
	_, err := p.starts.Do(p.key, fmt.Sprint(p.app.UID, p.app.Generation, want), func(ctx context.Context, _ func(struct{})) (_ struct{}, err error) {
		for _, r := range gaining {
			err = errors.Join(err, p.Target.Start(ctx, r))
		}
		return struct{}{}, outcome.Final(err)
	})
	if errors.Is(err, task.ErrRunning) {
		return &outcome.Waiting{Reason: v1.ReasonStarting, Message: "starting " + strings.Join(names, " and ")}
	} else if err != nil {
		return err
	}
	p.app.Status.Traffic = want
	return nil
}

// wantedTraffic fills in the newest Release, and fails if that is needed and not healthy yet.
func (p *pass) wantedTraffic() (traffic []v1.Traffic, ok bool) {
	if traffic = slices.Clone(p.app.Spec.Traffic); len(traffic) == 0 {
		traffic = []v1.Traffic{{Percent: 100}}
	}
	for i, t := range traffic {
		if t.Release != "" {
			continue
		} else if p.release == nil {
			return nil, false
		}
		traffic[i].Release = p.release.Name
	}
	return traffic, true
}

func (p *pass) withSecrets(ctx context.Context, release *v1.Release) (target.Release, error) {
	secrets, err := variables.Read(ctx, p.client, release.Namespace, release.Spec.Secret)
	return target.Release{Release: release, Secrets: secrets}, err
}

// serve puts the status's traffic in force.
func (p *pass) serve(ctx context.Context) (unserved error) {
	status := &p.app.Status
	routing := target.Routing{App: p.key, Traffic: status.Traffic}
	var file spec.Serving
	var largest int32
	status.URL, status.Release = p.Target.URL(p.key), ""
	for i := range p.releases {
		share := v1.Share(status.Traffic, p.releases[i].Name)
		if share > 0 && !p.releases[i].Status.Ready() {
			continue // It has taken the name of one that was deleted, and is not proved yet.
		}
		release, err := p.withSecrets(ctx, &p.releases[i])
		if err != nil && fault.Reason(err) == "" {
			return err
		} else if err != nil {
			if share > 0 {
				unserved = err
			}
			continue
		}
		routing.Releases = append(routing.Releases, release)
		if share > largest {
			largest, status.Release, file = share, release.Name, release.Spec.Serving
		}
	}
	routing.Serving = p.app.Spec.Serving.Over(file).WithDefaults()
	return errors.Join(p.Target.Serve(ctx, routing), unserved)
}

// observe records what the app's instances are doing.
func (p *pass) observe() {
	status, seen := &p.app.Status, p.Target.Observe(p.key)
	status.State, status.ObservedGeneration = string(seen.State), p.app.Generation
	serving := metav1.Condition{Type: v1.ConditionServing, Reason: "Serving", Message: p.describeTraffic()}
	switch {
	case status.Release == "":
		serving.Reason, serving.Message = "NotDeployed", "no Release has been healthy yet"
	case seen.Problem != nil:
		if serving.Reason, serving.Message = "Restarted", seen.Problem.Error(); seen.Down {
			serving.Reason = "Crashing"
		}
		if status.Condition(v1.ConditionServing).Reason != serving.Reason {
			p.recorder.Event(p.app, corev1.EventTypeWarning, serving)
		}
	}
	outcome.Set(&status.Progress, serving, status.Release != "" && !seen.Down)
}

func (p *pass) describeTraffic() string {
	var parts []string
	for _, t := range p.app.Status.Traffic {
		if t.Percent == 100 {
			parts = append(parts, t.Release)
		} else if t.Percent > 0 {
			parts = append(parts, fmt.Sprintf("%s (%d%%)", t.Release, t.Percent))
		}
	}
	if p.app.Spec.Pinned() {
		return "traffic is pinned to " + strings.Join(parts, ", ") + "; nothing new is released until spec.traffic is removed or `davit deploy` is run"
	}
	return "serving " + strings.Join(parts, ", ")
}
