package kubernetes

import (
	"encoding/json"
	"strings"
	"testing"
)

func TestOnlyAPodThatIsNotRootIsHardened(t *testing.T) {
	const (
		plain    = `{"allowPrivilegeEscalation":false}`
		hardened = `{"allowPrivilegeEscalation":false,"capabilities":{"drop":["ALL"]}}`
	)
	for context, want := range map[string]string{
		`null`:                   plain + `null`,
		`{"runAsUser": 0}`:       plain + `{"runAsUser":0}`,
		`{"fsGroup": 5}`:         plain + `{"fsGroup":5}`,
		`{"runAsNonRoot": true}`: hardened + `{"runAsNonRoot":true,"seccompProfile":{"type":"RuntimeDefault"}}`,
		`{"runAsUser": 1000680000, "seccompProfile": {"type": "Unconfined"}}`: hardened + `{"runAsNonRoot":true,"runAsUser":1000680000,"seccompProfile":{"type":"Unconfined"}}`,
	} {
		s := must(readSettings([]byte(`{"security_context": ` + context + `}`)))
		container := string(must(json.Marshal(s.harden())))
		if got := container + string(must(json.Marshal(s.pod["securityContext"]))); got != want {
			t.Errorf("%s gives %s", context, got)
		}
	}
}

func TestATasksSettingsLieOverTheRunners(t *testing.T) {
	s := must(readSettings([]byte(`{"image_pull_policy": "IfNotPresent", "labels": {"a": 1, "b": true}}`),
		[]byte(`{"image_pull_policy": "Never", "start_timeout": 1.5, "labels": {"a": null},
			"annotations": {"cluster-autoscaler.kubernetes.io/safe-to-evict": true, "karpenter.sh/do-not-disrupt": null}}`)))
	const want = `["Never","IfNotPresent",1500,{"b":"true"},{"cluster-autoscaler.kubernetes.io/safe-to-evict":"true"}]`
	if got := must(json.Marshal([]any{s.container["imagePullPolicy"], s.initPullPolicy, s.startTimeout.Milliseconds(), s.labels, s.annotations})); string(got) != want {
		t.Errorf("got %s", got)
	}
}

func TestABadSettingIsNamed(t *testing.T) {
	for config, want := range map[string]string{
		`{"labels": {"a": [1]}}`: "labels has a list or a mapping under a", `{"use_entrypoint": "yes"}`: "use_entrypoint must be true or false",
		`{"last_line": {}}`: "last_line must be stdout or any", `{"start_timeout": 0}`: "start_timeout must be a duration", `{} x`: "must be a mapping",
	} {
		if _, err := readSettings([]byte(config)); err == nil || !strings.Contains(err.Error(), want) {
			t.Errorf("%s gives %v", config, err)
		}
	}
}
