package controller

import (
	"errors"
	"fmt"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/ballast/ballast"
	"github.com/ballast/ballast/internal/lists"
)

// The pause before a retry or a recheck starts at firstPause, and doubles up to longestPause.
const (
	firstPause   = time.Second
	longestPause = 5 * time.Minute
)

// planned reports the steps that are about to run, if there are any, or why an edit is held.
func (t *tracker) planned(a *attempt, report ballast.Report) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.notePods(a.tracked, report)
	a.left, a.hasSteps = report.Steps, len(report.Steps) > 0
	if !a.told.IsZero() {
		a.news = news{left: describeSteps(a.left)} // the read that it spoke of is over
		t.notify(a.ref)
	}
	if report.Err != nil && a.attempt == a {
		t.reportHeld(a.tracked, report)
	}
	if report.Err != nil || len(report.Steps) == 0 {
		return
	}
	lb := a.tracked
	steps := describeSteps(report.Steps)
	if report.Impact != ballast.NoImpact {
		t.warnOnce(lb, reasonDisruptive,
			"Going ahead with a change whose impact is "+report.Impact.String()+": "+describeCauses(report.Causes))
	}
	t.warn(lb, report)
	if lb.stepsReported || lb.attempt != a {
		return
	}
	lb.stepsReported = true
	switch {
	case report.Action == ballast.Delete:
		steps = "Deleting load balancer: " + steps
		t.events.normal(lb.declaration, reasonDeleting, steps)
		t.setStatus(lb, syncStatus{ready: metav1.ConditionFalse, reason: readyDeleting, message: steps, listsSteps: true})
	case lb.cause == resync && !report.Released:
		t.metrics.drift.WithLabelValues(lb.ref.Kind).Inc()
		t.events.warning(lb.declaration, reasonDrift, "The cloud differed from the declaration; repairing: "+steps)
	case lb.cause == edit && !lb.leaving():
		steps = "Ensuring load balancer: " + steps
		t.events.normal(lb.declaration, reasonEnsuring, steps)
		t.setStatus(lb, syncStatus{ready: metav1.ConditionUnknown, reason: readySyncing, message: steps, listsSteps: true})
	}
}

// reportHeld shows at once that an edit is refused. The sync itself may end
// much later, since the members still follow the Nodes.
func (t *tracker) reportHeld(lb *tracked, report ballast.Report) {
	status := statusFor(lb.declaration, report)
	t.warnOnce(lb, failureReason(lb.cause, status), describeError(report.Err))
	status.addresses = nil
	if lb.reason() != status.reason {
		t.setStatus(lb, status)
	}
}

// finished turns an attempt's outcome into events and a status, unless a later attempt has taken over.
func (t *tracker) finished(a *attempt, report ballast.Report) {
	t.mu.Lock()
	defer t.mu.Unlock()
	lb := a.tracked
	if lb.attempt != a {
		return
	}
	lb.attempt = nil
	t.notePods(lb, report)
	status := statusFor(lb.declaration, report)
	t.warn(lb, report)
	switch {
	case t.config.DryRun:
		t.finishDryRun(lb, &status, report)
	case report.Err != nil:
		t.failed(lb, &status, report)
	case !report.MovedTo.IsZero():
		status = t.finishMove(lb, report)
	case status.reason == readyDeleting:
		// Another load balancer's job has to delete what is left, so look again later.
		t.enqueueLater(lb, lb.cause)
	default:
		t.succeeded(lb, status, report)
	}
	if lb.brokenCheck != nil && status.reason == readySynced {
		status.ready = metav1.ConditionFalse
		status.reason = readyFailed
		status.message = describeError(lb.brokenCheck)
	}
	lb.shownText = status.message
	lb.health.finished(report)
	t.setStatus(lb, status)
}

func (t *tracker) failed(lb *tracked, status *syncStatus, report ballast.Report) {
	done := lists.Filter(report.Steps, func(step ballast.Step) bool { return step.Result == ballast.Done })
	if !lb.stepsReported && len(done) > 0 {
		t.events.normal(lb.declaration, reasonUpdated, "Updated the members of the load balancer: "+describeSteps(done))
	}
	switch {
	case errors.Is(report.Err, ballast.ErrCheckFails):
		lb.brokenCheck = report.Err
		status.addresses = &report.Status
	case errors.Is(report.Err, ballast.ErrUnhealthy):
		lb.pause = 0 // the sync has already waited for health, so retry soon
	}
	t.warnOnce(lb, failureReason(lb.cause, *status), describeError(report.Err))
	t.enqueueLater(lb, lb.cause)
}

func (t *tracker) succeeded(lb *tracked, status syncStatus, report ballast.Report) {
	switch {
	case !lb.stepsReported:
	case report.Released:
		t.events.normal(lb.declaration, reasonReleased, status.message)
	case status.gone && len(report.Retained) > 0:
		t.events.normal(lb.declaration, reasonDeleted, fmt.Sprintf("Deleted load balancer. %s is retained; free it with: "+
			"ballast destroy --manager controller --release-address %s",
			describeAddresses(report.Retained), strings.Join(report.Retained, " ")))
	case status.gone:
		t.events.normal(lb.declaration, reasonDeleted, "Deleted load balancer")
	case lb.cause == edit:
		t.events.normal(lb.declaration, reasonEnsured, "Ensured load balancer at "+describeAddresses(report.Addresses))
	default:
		t.events.normal(lb.declaration, reasonUpdated, strings.TrimSuffix("Updated load balancer: "+describeSteps(report.Steps), ": "))
	}
	if lb.stepsReported {
		t.metrics.converge.WithLabelValues(lb.cause.String()).Observe(time.Since(lb.since).Seconds())
	}
	lb.cause = upToDate
	lb.stepsReported = false
	lb.waitEvents = waitEvents{}
	switch {
	case !lb.onNodes() || len(report.MissingVMs) == 0:
		lb.pause = 0
	case lb.pause < longestPause:
		t.enqueueLater(lb, recheck)
	}
}

// finishDryRun reports a dry run's plan. It sends no further event while the plan stays the same.
func (t *tracker) finishDryRun(lb *tracked, status *syncStatus, report ballast.Report) {
	if report.Err != nil {
		t.warnOnce(lb, reasonDryRun, describeError(report.Err))
	}
	if errors.Is(report.Err, ballast.ErrUnreadable) {
		t.enqueueLater(lb, lb.cause)
		return
	}
	lb.cause = upToDate
	if len(report.Steps) == 0 {
		return
	}
	plan := "With the impact " + report.Impact.String() + ", it would " + describeSteps(report.Steps)
	if !strings.Contains(lb.shownText, plan) {
		t.events.normal(lb.declaration, reasonDryRun, plan)
	}
	status.ready = metav1.ConditionUnknown
	status.message += plan
}

// enqueueLater queues a load balancer again after a pause.
func (t *tracker) enqueueLater(lb *tracked, c cause) {
	lb.needsSearch = !lb.successor.IsZero() // that object may be gone by then
	lb.pause = min(max(2*lb.pause, firstPause), longestPause)
	lb.timer = time.AfterFunc(lb.pause, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		if lb.attempt == nil {
			t.enqueue(lb, c)
		}
	})
}

// setStatus stores what the object is to show, and has the reconciler publish it.
func (t *tracker) setStatus(lb *tracked, status syncStatus) {
	lb.status = &status
	t.notify(lb.ref)
}

func (t *tracker) warn(lb *tracked, report ballast.Report) {
	reason := reasonWarning
	if lb.onNodes() && t.nodes.all != nil && !t.nodes.hasMembers {
		reason = reasonUnavailable
	}
	for _, warning := range report.Warnings {
		t.warnOnce(lb, reason, warning)
	}
}

// warnOnce sends a warning event, unless users have been shown the same text already.
func (t *tracker) warnOnce(lb *tracked, reason, message string) {
	if !strings.Contains(lb.shownText, message) {
		lb.shownText += message
		t.events.warning(lb.declaration, reason, message)
	}
}
