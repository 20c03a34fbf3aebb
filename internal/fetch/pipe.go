package fetch

import (
	"context"
	"io"
)

const chunkSize = 256 << 10

// pipe is a buffer of a fixed size between two goroutines. It lets one stage of unpacking run ahead of the next.
type pipe struct {
	ctx  context.Context
	full chan []byte
	free chan []byte
	// err is why the source ended. It is set before full is closed.
	err         error
	chunk, rest []byte
}

// readAhead reads up to room bytes of source before they are asked for, until ctx ends.
func readAhead(ctx context.Context, source io.Reader, room int) *pipe {
	chunks := room / chunkSize
	p := &pipe{ctx: ctx, full: make(chan []byte, chunks), free: make(chan []byte, chunks+2)}
	go p.fill(source)
	return p
}

func (p *pipe) fill(source io.Reader) {
	defer close(p.full)
	for p.err == nil {
		var chunk []byte
		select {
		case chunk = <-p.free:
		default:
			chunk = make([]byte, chunkSize)
		}
		// A chunk is passed on before it is full only when the next stage is waiting for it.
		n := 0
		for p.err == nil && n < chunkSize && (n == 0 || len(p.full) > 0) {
			var more int
			more, p.err = source.Read(chunk[n:chunkSize])
			n += more
		}
		select {
		case p.full <- chunk[:n]:
		case <-p.ctx.Done():
			p.err = context.Cause(p.ctx)
		}
	}
}

// next returns the bytes that are ready, waiting for some if there are none.
func (p *pipe) next() ([]byte, error) {
	for len(p.rest) == 0 {
		if p.chunk != nil {
			p.free <- p.chunk
			p.chunk = nil
		}
		select {
		case chunk, ok := <-p.full:
			if !ok {
				return nil, p.err
			}
			p.chunk, p.rest = chunk, chunk
		case <-p.ctx.Done():
			return nil, context.Cause(p.ctx)
		}
	}
	return p.rest, nil
}

func (p *pipe) Read(b []byte) (int, error) {
	ready, err := p.next()
	n := copy(b, ready)
	p.rest = ready[n:]
	return n, err
}

// wait returns once the pipe has stopped reading from its source. The pipe's context must have ended first.
func (p *pipe) wait() {
	for open := true; open; {
		_, open = <-p.full
	}
}
