package service

import (
	"cmp"
	"context"

	"shingle/internal/master"
	"shingle/internal/model"
	"shingle/server/internal/permit"
)

// Master returns the master as the caller may use it. It hides the Backend's.
func (x *Exchange) Master() master.API {
	if x.Guard == nil {
		return x.Backend.Master
	}
	return checkedMaster{x, x.Backend.Master}
}

// checkedMaster says what each change needs. It embeds nothing, so a new change does not compile without a rule.
type checkedMaster struct {
	x    *Exchange
	next master.API
}

var global model.Scope

func (m checkedMaster) administers(scope model.Scope) error {
	return m.x.Require(model.MayAdminister, scope)
}

func (m checkedMaster) manages(name model.TableName) error {
	return m.x.Require(permit.ToManage, model.TableScope(name))
}

// mayRevive needs both the snapshot and its table. The first stops whoever makes a table under a dropped one's name,
// and the second an owner who has lost the table.
func (m checkedMaster) mayRevive(name string) error {
	if err := m.administers(model.Scope{Snapshot: name}); err != nil {
		return err
	}
	snapshot, err := m.x.Catalog.Current().Snapshot(name)
	if err != nil {
		return err
	}
	return m.administers(model.TableScope(snapshot.Table.Name))
}

func (m checkedMaster) creating(ctx context.Context) context.Context {
	return master.WithCreator(ctx, m.x.Call.User())
}

func (m checkedMaster) CreateNamespace(ctx context.Context, name string, configuration map[string]string) error {
	if err := m.administers(global); err != nil {
		return err
	}
	return m.next.CreateNamespace(ctx, name, configuration)
}

func (m checkedMaster) ModifyNamespace(ctx context.Context, name string, configuration map[string]string) error {
	if err := m.administers(global); err != nil {
		return err
	}
	return m.next.ModifyNamespace(ctx, name, configuration)
}

func (m checkedMaster) DeleteNamespace(ctx context.Context, name string) error {
	if err := m.administers(global); err != nil {
		return err
	}
	return m.next.DeleteNamespace(ctx, name)
}

func (m checkedMaster) CreateTable(ctx context.Context, schema model.Schema, splitKeys [][]byte) error {
	if err := m.x.Require(permit.ToManage, model.Scope{Namespace: schema.Name.Namespace}); err != nil {
		return err
	}
	return m.next.CreateTable(m.creating(ctx), schema, splitKeys)
}

func (m checkedMaster) ModifyTable(ctx context.Context, schema model.Schema) error {
	if err := m.manages(schema.Name); err != nil {
		return err
	}
	return m.next.ModifyTable(ctx, schema)
}

func (m checkedMaster) EnableTable(ctx context.Context, name model.TableName) error {
	if err := m.manages(name); err != nil {
		return err
	}
	return m.next.EnableTable(ctx, name)
}

func (m checkedMaster) DisableTable(ctx context.Context, name model.TableName) error {
	if err := m.manages(name); err != nil {
		return err
	}
	return m.next.DisableTable(ctx, name)
}

func (m checkedMaster) DeleteTable(ctx context.Context, name model.TableName) error {
	if err := m.manages(name); err != nil {
		return err
	}
	return m.next.DeleteTable(ctx, name)
}

func (m checkedMaster) TruncateTable(ctx context.Context, name model.TableName, keepSplits bool) error {
	if err := m.manages(name); err != nil {
		return err
	}
	return m.next.TruncateTable(ctx, name, keepSplits)
}

func (m checkedMaster) AddFamily(ctx context.Context, name model.TableName, family model.Family) error {
	if err := m.manages(name); err != nil {
		return err
	}
	return m.next.AddFamily(ctx, name, family)
}

func (m checkedMaster) ModifyFamily(ctx context.Context, name model.TableName, family model.Family) error {
	if err := m.manages(name); err != nil {
		return err
	}
	return m.next.ModifyFamily(ctx, name, family)
}

func (m checkedMaster) DeleteFamily(ctx context.Context, name model.TableName, family []byte) error {
	if err := m.manages(name); err != nil {
		return err
	}
	return m.next.DeleteFamily(ctx, name, family)
}

func (m checkedMaster) RegionSizes(ctx context.Context, name model.TableName) (*model.Table, []int64, error) {
	if err := m.x.Require(permit.ToSeeRegions, model.TableScope(name)); err != nil {
		return nil, nil, err
	}
	return m.next.RegionSizes(ctx, name)
}

func (m checkedMaster) SplitAt(ctx context.Context, name model.TableName, key []byte) error {
	if err := m.administers(model.TableScope(name)); err != nil {
		return err
	}
	return m.next.SplitAt(ctx, name, key)
}

func (m checkedMaster) SplitInHalf(ctx context.Context, name model.TableName, rows ...[]byte) (int, error) {
	if err := m.administers(model.TableScope(name)); err != nil {
		return 0, err
	}
	return m.next.SplitInHalf(ctx, name, rows...)
}

func (m checkedMaster) Merge(ctx context.Context, name model.TableName, a, b []byte) error {
	if err := m.administers(model.TableScope(name)); err != nil {
		return err
	}
	return m.next.Merge(ctx, name, a, b)
}

func (m checkedMaster) Sweep(ctx context.Context, name model.TableName, rows model.Span, chore model.Chore) error {
	if err := m.manages(name); err != nil {
		return err
	}
	return m.next.Sweep(ctx, name, rows, chore)
}

func (m checkedMaster) MoveRegion(ctx context.Context, name model.TableName, row []byte, to model.ServerName) error {
	if err := m.administers(model.TableScope(name)); err != nil {
		return err
	}
	return m.next.MoveRegion(ctx, name, row, to)
}

func (m checkedMaster) Balance(ctx context.Context) (int, error) {
	if err := m.administers(global); err != nil {
		return 0, err
	}
	return m.next.Balance(ctx)
}

func (m checkedMaster) Drain(ctx context.Context, server model.ServerName) error {
	if err := m.administers(global); err != nil {
		return err
	}
	return m.next.Drain(ctx, server)
}

func (m checkedMaster) Snapshot(ctx context.Context, name model.TableName, snapshot string) error {
	if err := m.administers(model.TableScope(name)); err != nil {
		return err
	}
	return m.next.Snapshot(m.creating(ctx), name, snapshot)
}

func (m checkedMaster) CloneSnapshot(ctx context.Context, snapshot string, name model.TableName) error {
	if err := cmp.Or(m.mayRevive(snapshot), m.administers(model.Scope{Namespace: name.Namespace})); err != nil {
		return err
	}
	return m.next.CloneSnapshot(m.creating(ctx), snapshot, name)
}

func (m checkedMaster) RestoreSnapshot(ctx context.Context, snapshot string) error {
	if err := m.mayRevive(snapshot); err != nil {
		return err
	}
	return m.next.RestoreSnapshot(m.creating(ctx), snapshot)
}

func (m checkedMaster) DeleteSnapshot(ctx context.Context, snapshot string) error {
	if err := m.administers(model.Scope{Snapshot: snapshot}); err != nil {
		return err
	}
	return m.next.DeleteSnapshot(ctx, snapshot)
}

func (m checkedMaster) Backup(ctx context.Context, path string, names []model.TableName) ([]model.TableName, error) {
	if err := m.administers(global); err != nil {
		return nil, err
	}
	return m.next.Backup(ctx, path, names)
}

func (m checkedMaster) BackupSnapshot(ctx context.Context, path, snapshot string) ([]model.TableName, error) {
	if err := m.administers(global); err != nil {
		return nil, err
	}
	return m.next.BackupSnapshot(ctx, path, snapshot)
}

func (m checkedMaster) RestoreBackup(ctx context.Context, path string, names []model.TableName) ([]model.TableName, error) {
	if err := m.administers(global); err != nil {
		return nil, err
	}
	return m.next.RestoreBackup(m.creating(ctx), path, names)
}

func (m checkedMaster) Grant(ctx context.Context, grant model.Grant) (uint64, error) {
	if err := m.administers(grant.Scope); err != nil {
		return 0, err
	}
	return m.next.Grant(ctx, grant)
}

func (m checkedMaster) Revoke(ctx context.Context, grant model.Grant) (uint64, error) {
	if err := m.administers(grant.Scope); err != nil {
		return 0, err
	}
	return m.next.Revoke(ctx, grant)
}
