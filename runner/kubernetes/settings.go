package kubernetes

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"
	"unicode"
)

const defaultStartTimeout = 10 * time.Minute

// The keys of executor_config whose values go, as they are, into the Pod's spec and into its container.
var (
	podKeys = []string{
		"affinity", "image_pull_secrets", "node_selector", "priority_class_name", "runtime_class_name", "security_context",
		"service_account_name", "termination_grace_period_seconds", "tolerations", "topology_spread_constraints", "volumes",
	}
	containerKeys = []string{"env_from", "image_pull_policy", "resources", "volume_mounts"}
	otherKeys     = []string{"annotations", "image", "labels", "last_line", "start_timeout", "use_entrypoint"}
)

type fields = map[string]any

// settings is a task's executor_config over the runner's.
type settings struct {
	pod, container      fields
	image               string
	labels, annotations map[string]string
	startTimeout        time.Duration
	useEntrypoint       *bool // nil for yes with the runner's image, and no with any other
	eitherStream        bool  // a container's last line is its result even if it may be from standard error
	// initPullPolicy is that of the first layer with one, since the init container has the runner's image.
	initPullPolicy any
}

// noEviction asks the two common autoscalers to leave a node until its try has ended. Either would move a Job's Pod.
var noEviction = map[string]string{"cluster-autoscaler.kubernetes.io/safe-to-evict": "false", "karpenter.sh/do-not-disrupt": "true"}

// readSettings takes each key from the last layer that has it. Labels and annotations add up.
func readSettings(layers ...json.RawMessage) (*settings, error) {
	s := &settings{pod: fields{}, container: fields{}, labels: map[string]string{}, annotations: maps.Clone(noEviction), startTimeout: defaultStartTimeout}
	var errs []error
	for _, layer := range layers {
		var values fields
		decoder := json.NewDecoder(bytes.NewReader(layer))
		decoder.UseNumber() // a label of 20240101 or 1.10 stays as it was typed
		if len(layer) > 0 && (!json.Valid(layer) || decoder.Decode(&values) != nil) {
			return nil, errors.New("executor_config must be a mapping")
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if err := s.set(snake(key), values[key]); err != nil {
				errs = append(errs, fmt.Errorf("executor_config.%s %w", key, err))
			}
		}
		if s.initPullPolicy == nil {
			s.initPullPolicy = s.container["imagePullPolicy"]
		}
	}
	return s, errors.Join(errs...)
}

func (s *settings) set(key string, value any) (err error) {
	switch {
	case value == nil:
	case key == "node_selector":
		s.pod[camel(key)] = labelValues(value, true)
	case key == "affinity" || key == "tolerations" || key == "topology_spread_constraints":
		s.pod[camel(key)] = labelValues(value, false)
	case slices.Contains(podKeys, key):
		s.pod[camel(key)] = value
	case slices.Contains(containerKeys, key):
		s.container[camel(key)] = value
	case key == "labels":
		return addTexts(s.labels, value)
	case key == "annotations":
		return addTexts(s.annotations, value)
	case key == "image":
		s.image, _ = value.(string)
		if s.image == "" {
			return errors.New("must be the name of an image")
		}
	case key == "use_entrypoint":
		use, ok := value.(bool)
		if !ok {
			return errors.New("must be true or false")
		}
		s.useEntrypoint = &use
	case key == "last_line":
		if value != "stdout" && value != "any" {
			return errors.New("must be stdout or any")
		}
		s.eitherStream = value == "any"
	case key == "start_timeout":
		if seconds, ok := value.(json.Number); ok {
			value = seconds + "s"
		}
		s.startTimeout, err = time.ParseDuration(fmt.Sprint(value))
		if err != nil || s.startTimeout <= 0 {
			return errors.New("must be a duration such as 90s or 1h30m")
		}
	default:
		known := slices.Sorted(slices.Values(slices.Concat(podKeys, containerKeys, otherKeys)))
		return fmt.Errorf("is not a setting: use %s", strings.Join(known, ", "))
	}
	return nil
}

// addTexts adds labels or annotations. Null takes one away.
func addTexts(to map[string]string, value any) error {
	values, ok := value.(fields)
	if !ok {
		return errors.New("must be a mapping")
	}
	for name, value := range values {
		switch value.(type) {
		case nil:
			delete(to, name)
		case string, json.Number, bool:
			to[name] = fmt.Sprint(value)
		default:
			return fmt.Errorf("has a list or a mapping under %s, where Kubernetes takes only text: put it in quotes", name)
		}
	}
	return nil
}

// labelValues turns numbers and booleans into text wherever they stand for the value of a label or a taint.
func labelValues(value any, isLabel bool) any {
	switch value := value.(type) {
	case json.Number, bool:
		if isLabel {
			return fmt.Sprint(value)
		}
	case []any:
		for i, item := range value {
			value[i] = labelValues(item, isLabel)
		}
	case fields:
		for key, item := range value {
			value[key] = labelValues(item, isLabel || key == "value" || key == "values" || key == "matchLabels")
		}
	}
	return value
}

// harden returns the security context of each container. For a Pod that is not to run as root, it adds to that and to the Pod's
// own all else that the restricted Pod Security level asks for. Root keeps its capabilities, which images use to install and to change user.
func (s *settings) harden() fields {
	container := fields{"allowPrivilegeEscalation": false}
	pod, _ := s.pod["securityContext"].(fields)
	user, named := pod["runAsUser"].(json.Number)
	if pod["runAsNonRoot"] != true && (!named || user == "0") {
		return container
	}
	container["capabilities"] = fields{"drop": []string{"ALL"}}
	hardened := fields{"runAsNonRoot": true, "seccompProfile": fields{"type": "RuntimeDefault"}}
	maps.Copy(hardened, pod)
	s.pod["securityContext"] = hardened
	return container
}

// snake lets a key be spelt as Kubernetes spells it, too.
func snake(key string) string {
	var out strings.Builder
	for _, r := range key {
		if unicode.IsUpper(r) {
			out.WriteByte('_')
		}
		out.WriteRune(unicode.ToLower(r))
	}
	return out.String()
}

func camel(key string) string {
	words := strings.Split(key, "_")
	for i, word := range words[1:] {
		words[i+1] = strings.ToUpper(word[:1]) + word[1:]
	}
	return strings.Join(words, "")
}

// appendTo adds to a list that the user may have begun. One that is no list is left for the API server to refuse.
func appendTo(spec fields, key string, item fields) {
	if items, ok := spec[key].([]any); ok || spec[key] == nil {
		spec[key] = append(items, item)
	}
}
