package session

import "sync"

// observers passes events on in order, one at a time, with no lock held, so
// that an observer may itself append. Whichever goroutine finds nobody
// delivering does it, for the events of all.
type observers struct {
	mu    sync.Mutex
	all   []func(Event)
	queue []Event
	// delivered is closed once the queue is empty. It is nil while nobody delivers.
	delivered chan struct{}
}

func (o *observers) add(observe func(Event)) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.all = append(o.all, observe)
}

func (o *observers) enqueue(e Event) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.queue = append(o.queue, e)
}

// deliver empties the queue. If another call is doing so already, it returns at
// once, with the channel that says when that call has finished.
func (o *observers) deliver() (underWay <-chan struct{}) {
	o.mu.Lock()
	if o.delivered != nil {
		defer o.mu.Unlock()
		return o.delivered
	}
	o.delivered = make(chan struct{})
	defer func() {
		close(o.delivered)
		o.delivered = nil
		o.mu.Unlock()
	}()
	for len(o.queue) > 0 {
		e := o.queue[0]
		o.queue = o.queue[1:]
		o.tellUnlocked(e)
	}
	return nil
}

// tellUnlocked lets go of o.mu while the observers run, even if one panics.
func (o *observers) tellUnlocked(e Event) {
	all := o.all
	o.mu.Unlock()
	defer o.mu.Lock()
	for _, observe := range all {
		observe(e)
	}
}
