package kubernetes

import (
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
	otherKeys     = []string{"annotations", "image", "labels", "start_timeout"}
)

type fields = map[string]any

// settings is a task's executor_config over the runner's.
type settings struct {
	pod, container      fields
	image               string
	labels, annotations map[string]string
	startTimeout        time.Duration
}

// readSettings takes each key from the last layer that has it. Labels and annotations add up.
func readSettings(layers ...json.RawMessage) (*settings, error) {
	s := &settings{pod: fields{}, container: fields{}, labels: map[string]string{}, annotations: map[string]string{}, startTimeout: defaultStartTimeout}
	var errs []error
	for _, layer := range layers {
		var values fields
		if len(layer) > 0 && json.Unmarshal(layer, &values) != nil {
			return nil, errors.New("executor_config must be a mapping")
		}
		for _, key := range slices.Sorted(maps.Keys(values)) {
			if err := s.set(snake(key), values[key]); err != nil {
				errs = append(errs, fmt.Errorf("executor_config.%s %w", key, err))
			}
		}
	}
	return s, errors.Join(errs...)
}

func (s *settings) set(key string, value any) (err error) {
	switch {
	case value == nil:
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
	case key == "start_timeout":
		if seconds, ok := value.(float64); ok {
			value = fmt.Sprintf("%fs", seconds)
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

func addTexts(to map[string]string, value any) error {
	values, ok := value.(fields)
	if !ok {
		return errors.New("must be a mapping")
	}
	for name, value := range values {
		to[name] = fmt.Sprint(value)
	}
	return nil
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
