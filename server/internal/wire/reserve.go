package wire

import (
	"errors"
	"math/bits"
	"time"
)

// A method that writes an unbounded result makes room for each piece first. How it does so depends on
// where it stands, since a call that holds a shard must not wait for memory that another call, which
// may need that shard, is holding.

// errRepeat ends a read that will be made again, so no client sees it.
var errRepeat = errors.New("the reply needs memory that is not free")

// Reserve makes room for size more bytes of reply, and may wait for memory. It is not for use inside a read.
func (c *Call) Reserve(size int) error {
	needed := c.Reply.Len() + size
	if needed <= c.room {
		return nil
	}
	if err := c.server.checkReply(needed); err != nil {
		return err
	}
	capacity := c.capacityFor(needed)
	if err := c.replyMemory.growTo(c.visit.ctx, chargeFor(capacity)); err != nil {
		return err
	}
	c.moveReply(capacity)
	return nil
}

// ReserveInRead is Reserve for use inside a read, by a method that changes nothing. It never waits. If it fails
// for lack of memory, the method must return, and is run again from its start once there is some.
func (c *Call) ReserveInRead(size int) error {
	needed := c.Reply.Len() + size
	if needed <= c.room {
		return nil
	}
	if err := c.server.checkReply(needed); err != nil {
		return err
	}
	if !c.tryGrowReply(needed) {
		c.repeatWith = c.capacityFor(needed)
		return errRepeat
	}
	return nil
}

// ReserveInPage is Reserve for a row that a scanner has passed, and cannot read again. It reports whether
// the page may go on after that row.
//
// When memory is short the row is the page's last, and goes beyond the budget. Pages take turns at that unless
// the row is small. The wait is safe inside a read, since the turn's holder has only its reply left to send.
func (c *Call) ReserveInPage(size int) (more bool, err error) {
	needed := c.Reply.Len() + size
	if needed <= c.room || c.server.checkReply(needed) == nil && c.tryGrowReply(needed) {
		return needed < maxPageSize, nil
	}
	if err := c.server.checkReply(size); err != nil {
		return false, err
	}
	if size > smallSize {
		if err := c.awaitLastRow(); err != nil {
			return false, err
		}
	}
	c.moveReply(needed + pageEndSize)
	return false, nil
}

// ReserveForKeys accounts for the copy of its row's key that storage makes for each cell of a write, which can
// far exceed the request. It may wait for memory.
func (c *Call) ReserveForKeys(size int) error {
	if size <= maxUncountedKeys {
		return nil
	}
	needed := c.requestMemory.size + size
	if needed > c.server.budget.total {
		return neverFits("request", needed, c.server.budget.total)
	}
	return c.requestMemory.growTo(c.visit.ctx, needed)
}

// ReserveForRead accounts, until the method returns, for what storage is expected to hold during a read. It may wait for memory.
func (c *Call) ReserveForRead(size int) error {
	return c.requestMemory.growTo(c.visit.ctx, c.requestMemory.size+min(size, c.server.budget.total/2))
}

func (c *Call) awaitLastRow() error {
	turn := c.server.budget.lastRow
	select {
	case turn <- struct{}{}:
	case <-time.After(maxMemoryWait):
		return ErrNoMemory
	case <-c.visit.ctx.Done():
		return ErrNoMemory
	}
	// On its way out of the read the holder may yet wait for a shard, which the next in line may be holding.
	c.lastRowLapse = time.AfterFunc(lastRowGrace, func() { <-turn })
	return nil
}

// keepLastRow reports whether the call has the turn, which then lasts until the caller ends it.
func (c *Call) keepLastRow() bool {
	kept := c.lastRowLapse != nil && c.lastRowLapse.Stop()
	c.lastRowLapse = nil
	return kept
}

func (c *Call) tryGrowReply(needed int) bool {
	capacity := c.capacityFor(needed)
	if !c.replyMemory.tryGrowTo(chargeFor(capacity)) {
		return false
	}
	c.moveReply(capacity)
	return true
}

// capacityFor doubles. Left to append, a large buffer grows by a quarter, and is copied five times over.
func (c *Call) capacityFor(needed int) int {
	return min(1<<bits.Len(uint(needed-1)), c.server.replyLimit, c.server.budget.total)
}

func chargeFor(capacity int) int {
	if capacity <= smallSize {
		return 0
	}
	return capacity
}

func (c *Call) moveReply(capacity int) {
	buffer := borrowBuffer(capacity)
	c.Reply.buf, c.room = append((*buffer)[:0], c.Reply.buf...), capacity
	if c.borrowed != nil {
		returnBuffer(c.borrowed)
	}
	c.borrowed = buffer
}
