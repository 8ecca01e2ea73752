package apply

import (
	"context"
	"sync"

	"github.com/ballast/ballast/internal/model"
)

// jobQueue lets one job at a time work on a load balancer. The newest job wins.
type jobQueue struct {
	mu     sync.Mutex
	latest map[model.Owner]*queuedJob
}

// queuedJob is one job's place in the line for a load balancer.
type queuedJob struct {
	queue *jobQueue
	owner model.Owner
	// wanted ends when the job's context does, or when a newer job supersedes it.
	wanted    context.Context
	supersede context.CancelCauseFunc
	// previous and next link the jobs that have not ended. The queue's lock guards them.
	previous, next *queuedJob
	ended          chan struct{}
	resync         bool
	// builds is set on an edit that may create resources.
	builds bool
	// deleting is set once the job has begun to delete its load balancer. The queue's lock guards it.
	deleting bool
	// claims lists the shared resources that the job's load balancer is about to use. The queue's lock guards it.
	claims []model.Key
}

// add puts a job at the end of the line. An edit supersedes every job before it. A resync
// brings no new spec, so it supersedes only a resync that has not begun.
func (q *jobQueue) add(ctx context.Context, intent model.Intent, resync bool) *queuedJob {
	owner := intent.Owner
	t := &queuedJob{queue: q, owner: owner, ended: make(chan struct{}), resync: resync, builds: intent.Spec != nil && !resync}
	t.wanted, t.supersede = context.WithCancelCause(ctx)
	q.mu.Lock()
	defer q.mu.Unlock()
	t.previous = q.latest[owner]
	if t.previous != nil {
		t.previous.next = t
	}
	q.latest[owner] = t
	// Clean-up jobs for unused shared resources have the zero owner, and never cancel each other.
	for older := t.previous; older != nil && !owner.IsZero(); older = older.previous {
		if !resync || older.resync && older.previous != nil {
			older.supersede(model.ErrSuperseded)
		}
	}
	return t
}

func (q *jobQueue) has(owner model.Owner) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return !owner.IsZero() && q.latest[owner] != nil
}

func (q *jobQueue) idle() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return len(q.latest) == 0
}

func (q *jobQueue) editing() (n int) {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, t := range q.latest {
		if !t.resync {
			n++
		}
	}
	return n
}

func (q *jobQueue) building() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	for _, t := range q.latest {
		for ; t != nil; t = t.previous {
			if t.builds {
				return true
			}
		}
	}
	return false
}

// wait returns nil once all earlier jobs for the load balancer have ended.
func (t *queuedJob) wait() error {
	for {
		t.queue.mu.Lock()
		previous := t.previous
		t.queue.mu.Unlock()
		if previous == nil {
			return nil
		}
		select {
		case <-previous.ended:
		case <-t.wanted.Done():
			return context.Cause(t.wanted)
		}
	}
}

func (t *queuedJob) end() {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	if t.previous != nil {
		t.previous.next = t.next
	}
	switch {
	case t.next != nil:
		t.next.previous = t.previous
	case t.previous != nil:
		t.queue.latest[t.owner] = t.previous
	default:
		delete(t.queue.latest, t.owner)
	}
	t.supersede(nil)
	close(t.ended)
}

func (t *queuedJob) markDeleting() {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	t.deleting = true
}

// deleting returns the load balancers that jobs are deleting at this moment.
func (q *jobQueue) deleting() map[model.Owner]bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	owners := map[model.Owner]bool{}
	for owner, t := range q.latest {
		if t.deleting {
			owners[owner] = true
		}
	}
	return owners
}

// claim replaces the job's claims.
func (t *queuedJob) claim(keys []model.Key) {
	t.queue.mu.Lock()
	defer t.queue.mu.Unlock()
	t.claims = keys
}

// claimed returns the claims of all jobs at work.
func (q *jobQueue) claimed() map[model.Key][]model.Owner {
	q.mu.Lock()
	defer q.mu.Unlock()
	keys := map[model.Key][]model.Owner{}
	for _, t := range q.latest {
		for _, key := range t.claims {
			keys[key] = append(keys[key], t.owner)
		}
	}
	return keys
}
