package kubernetes

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/freshet-dev/freshet/runner/action"
)

// task returns the status of the task's container, which is empty until the kubelet has one.
// Other containers are sidecars that something injected.
func (s sight) task() containerStatus {
	if s.pod != nil {
		for _, status := range s.pod.Status.ContainerStatuses {
			if status.Name == taskContainer {
				return status
			}
		}
	}
	return containerStatus{}
}

// begun reports whether the task's container runs or has run.
func (s sight) begun() bool {
	state := s.task().State
	return state.Running != nil || state.Terminated != nil && !state.Terminated.neverRan()
}

func (t *termination) neverRan() bool {
	return slices.Contains([]string{"StartError", "ContainerCannotRun", "ContainerStatusUnknown"}, t.Reason)
}

// over reports whether the Pod can do no more.
func (s sight) over() bool {
	return s.podGone || s.task().State.Terminated != nil || s.pod != nil && (s.pod.Status.Phase == "Failed" || s.pod.Status.Phase == "Succeeded")
}

// disruption returns how the cluster or a person took the Pod away, if one did.
func (s sight) disruption() error {
	if s.job != nil {
		if failed := cmp.Or(s.job.condition("FailureTarget", "True"), s.job.condition("Failed", "True")); failed != nil && failed.Reason == "DeadlineExceeded" {
			return errors.New("timed out: Kubernetes ended the Job, which ran past its execution_timeout")
		}
	}
	if s.pod == nil {
		return nil
	}
	if status := s.pod.Status; status.Reason == "Evicted" {
		return fmt.Errorf("the Pod was evicted: %s", status.Message)
	} else if status.Phase == "Failed" && status.Reason != "" {
		return fmt.Errorf("the Pod's node ended it (%s): %s", status.Reason, status.Message)
	}
	if target := s.pod.condition("DisruptionTarget", "True"); target != nil {
		return fmt.Errorf("the Pod was evicted (%s): %s", target.Reason, target.Message)
	}
	if s.podGone || s.pod.Metadata.DeletionTimestamp != nil {
		return errors.New("the Pod was deleted before it had finished")
	}
	return nil
}

// whyKilled returns what ended the task from outside, if anything did.
func (s sight) whyKilled() error {
	if ended := s.task().State.Terminated; ended != nil && ended.Reason == "OOMKilled" {
		return fmt.Errorf("the Pod ran out of memory (OOMKilled): raise executor_config.resources.limits.memory, or use less: %w",
			&action.ExitError{Code: ended.ExitCode})
	}
	return s.disruption()
}

// whyNever returns why a Pod that has not begun never will, or nil if it still may.
func (f *follower) whyNever(s sight) error {
	if err := s.disruption(); err != nil {
		return err
	}
	if s.jobGone {
		return errors.New("the Job was deleted before it had started")
	}
	if s.pod == nil {
		if s.job != nil && cmp.Or(s.job.condition("Failed", "True"), s.job.condition("Complete", "True")) != nil && f.podless(s.job) {
			return errors.New("the Job's Pod was deleted before its result was read")
		}
		return nil
	}
	for _, status := range slices.Concat(s.pod.Status.InitContainerStatuses, s.pod.Status.ContainerStatuses) {
		if ended := status.State.Terminated; ended != nil && (ended.ExitCode != 0 || ended.neverRan()) {
			return fmt.Errorf("the Pod's container %q could not start (%s): %s", status.Name, ended.Reason, ended.Message)
		}
		waiting := status.State.Waiting
		if waiting == nil {
			continue
		}
		switch waiting.Reason {
		case "ErrImagePull", "ImagePullBackOff":
			// The kubelet tries again, which gets past a registry that is busy or away, but not past its word that there is no such image.
			if waiting.Reason == "ErrImagePull" {
				f.pullFailure = waiting.Message
			}
			if noSuchImage.MatchString(waiting.Message) {
				return errors.New(f.whyNotPulled(status))
			}
		case "InvalidImageName", "ErrImageNeverPull":
			return errors.New(f.whyNotPulled(status))
		case "CreateContainerConfigError":
			if strings.Contains(waiting.Message, "runAsNonRoot") {
				return fmt.Errorf("the Pod's container could not be set up (%s): %s; set runAsUser in executor_config.security_context", waiting.Reason, waiting.Message)
			}
			// The try's own Secret follows its Job by a moment.
			if !strings.Contains(waiting.Message, `secret "`+f.job.name+`"`) && !strings.Contains(waiting.Message, "failed to sync") {
				return fmt.Errorf("the Pod's container could not be set up (%s): %s", waiting.Reason, waiting.Message)
			}
		}
	}
	if s.over() {
		return errors.New("the Pod ended before the task began")
	}
	return nil
}

// noSuchImage matches how containerd, and CRI-O or Docker, pass on a registry's 404.
// containerd has the same code for a layer that it lost while unpacking, which the next attempt fetches again.
var noSuchImage = regexp.MustCompile(`code = NotFound.*failed to resolve|manifest unknown`)

func (f *follower) whyNotPulled(status containerStatus) string {
	detail := status.State.Waiting.Message
	if !strings.Contains(detail, f.pullFailure) {
		detail += ": " + f.pullFailure
	}
	return fmt.Sprintf("the image could not be pulled (%s): %s; check its name, and executor_config.image_pull_secrets", status.State.Waiting.Reason, detail)
}

// podless asks whether a finished Job has no Pod, since the watch on Pods may merely be behind.
func (f *follower) podless(job *object) bool {
	all, err := f.executor.list(f.executor.life, pods)
	return err == nil && !slices.ContainsFunc(all.Items, func(pod *object) bool { return pod.Metadata.Labels[jobLabel] == job.Metadata.Name })
}

// whyPending says what a Pod that has not begun is waiting for.
func (f *follower) whyPending(ctx context.Context, s sight) string {
	switch {
	case s.job == nil && s.pod == nil:
		return "the API server has told the runner nothing about it"
	case s.pod == nil:
		warning := f.executor.lastWarning(ctx, s.job)
		if strings.Contains(warning, "runAsNonRoot != true") {
			warning += "; for the restricted level, set runAsUser or runAsNonRoot in executor_config.security_context"
		}
		return cmp.Or(warning, "its Job has made no Pod")
	}
	for _, status := range slices.Concat(s.pod.Status.InitContainerStatuses, s.pod.Status.ContainerStatuses) {
		if waiting := status.State.Waiting; waiting != nil && (waiting.Reason == "ErrImagePull" || waiting.Reason == "ImagePullBackOff") {
			return f.whyNotPulled(status)
		}
	}
	if unplaced := s.pod.condition("PodScheduled", "False"); unplaced != nil {
		return fmt.Sprintf("no node can take it (%s): %s", unplaced.Reason, unplaced.Message)
	}
	state := "no node has taken it"
	if waiting := s.task().State.Waiting; waiting != nil {
		state = strings.TrimSuffix(waiting.Reason+": "+waiting.Message, ": ")
	}
	return cmp.Or(f.executor.lastWarning(ctx, s.pod), state)
}
