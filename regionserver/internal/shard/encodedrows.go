package shard

import (
	"encoding/binary"
	"sync"

	"shingle/internal/model"
)

const lengthSize = 4

// encodedRows is a queue of results that wait for a fetch. Each is its key and its encoding, both after their lengths.
type encodedRows struct {
	bytes []byte
	taken int
}

var idleRows = sync.Pool{New: func() any { return new(encodedRows) }}

func newEncodedRows() *encodedRows {
	rows := idleRows.Get().(*encodedRows)
	rows.bytes, rows.taken = rows.bytes[:0], 0
	return rows
}

func (r *encodedRows) release()   { idleRows.Put(r) }
func (r *encodedRows) size() int  { return len(r.bytes) }
func (r *encodedRows) more() bool { return r.taken < len(r.bytes) }

func (r *encodedRows) add(form model.Form, row model.Row) {
	bytes := append(binary.LittleEndian.AppendUint32(r.bytes, uint32(len(row.Key()))), row.Key()...)
	start := len(bytes) + lengthSize
	bytes = form.AppendResult(binary.LittleEndian.AppendUint32(bytes, 0), row)
	binary.LittleEndian.PutUint32(bytes[start-lengthSize:], uint32(len(bytes)-start))
	r.bytes = bytes
}

func (r *encodedRows) next() model.Encoded { return model.Encoded{Key: r.field(), Bytes: r.field()} }

func (r *encodedRows) field() []byte {
	start := r.taken + lengthSize
	r.taken = start + int(binary.LittleEndian.Uint32(r.bytes[r.taken:]))
	return r.bytes[start:r.taken:r.taken]
}
