package noderpc

import (
	"errors"

	"google.golang.org/protobuf/encoding/protowire"

	"shingle/internal/cell"
	"shingle/internal/model"
)

// Rows are packed end to end, since a struct for each cell would cost more than the read that found it.
// Numbers are varints, and bytes have their length before them.
//
//	row     key partial count cell...
//	cell    kind has-ttl [ttl] timestamp family qualifier value

var errBadRows = errors.New("another node sent rows that cannot be read")

func packRow(packed, key []byte, row model.Row) []byte {
	packed = protowire.AppendVarint(protowire.AppendBytes(packed, key), protowire.EncodeBool(row.Partial))
	packed = protowire.AppendVarint(packed, uint64(len(row.Cells)))
	for i := range row.Cells {
		c := &row.Cells[i]
		if packed = append(protowire.AppendVarint(packed, uint64(c.Kind)), byte(protowire.EncodeBool(c.HasTTL))); c.HasTTL {
			packed = protowire.AppendVarint(packed, uint64(c.TTL))
		}
		packed = protowire.AppendVarint(packed, uint64(c.Timestamp))
		packed = protowire.AppendBytes(protowire.AppendBytes(protowire.AppendBytes(packed, c.Family), c.Qualifier), c.Value)
	}
	return packed
}

func packResult(packed []byte, row model.Row) []byte {
	if len(row.Cells) == 0 {
		return packRow(packed, nil, row)
	}
	return packRow(packed, row.Cells[0].Row, row)
}

// packMutations needs row deletes to have been spelled out.
func packMutations(mutations []model.Mutation) (packed []byte) {
	for i := range mutations {
		packed = packRow(packed, mutations[i].Row, model.Row{Cells: mutations[i].Cells})
	}
	return packed
}

// unpacker reads packed rows. What it returns points into them.
type unpacker struct {
	rest []byte
	err  error
}

func (u *unpacker) more() bool { return len(u.rest) > 0 }

func (u *unpacker) advance(length int) {
	if length < 0 {
		u.rest, u.err = nil, errBadRows
		return
	}
	u.rest = u.rest[length:]
}

func (u *unpacker) number() uint64 {
	number, length := protowire.ConsumeVarint(u.rest)
	u.advance(length)
	return number
}

func (u *unpacker) bytes() []byte {
	field, length := protowire.ConsumeBytes(u.rest)
	u.advance(length)
	return field[:len(field):len(field)]
}

// row appends the next row's cells to space.
func (u *unpacker) row(space []cell.Cell) (key []byte, row model.Row) {
	key, row = u.bytes(), model.Row{Partial: u.number() != 0, Cells: space}
	for count := u.number(); count > 0 && u.err == nil; count-- {
		c := cell.Cell{Row: key, Kind: cell.Kind(u.number()), HasTTL: u.number() != 0}
		if c.HasTTL {
			c.TTL = int64(u.number())
		}
		c.Timestamp, c.Family, c.Qualifier, c.Value = int64(u.number()), u.bytes(), u.bytes(), u.bytes()
		row.Cells = append(row.Cells, c)
	}
	return key, row
}

// unpackResults emits rows until emit has no more room, and returns how many.
func unpackResults(packed []byte, emit model.Emit) (count int, room bool, err error) {
	u, row := unpacker{rest: packed}, model.Row{}
	for room = true; room && u.more(); count++ {
		if _, row = u.row(row.Cells[:0]); u.err != nil {
			return count, false, u.err
		}
		room = emit(row)
	}
	return count, room, nil
}

func unpackMutations(packed []byte) (mutations []model.Mutation, err error) {
	u := unpacker{rest: packed}
	for u.more() {
		key, row := u.row(nil)
		mutations = append(mutations, model.Mutation{Row: key, Cells: row.Cells})
	}
	return mutations, u.err
}
