package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"math/rand/v2"
	"os/exec"
	"slices"
	"strings"
	"time"

	"github.com/anishathalye/porcupine"
)

const (
	contendersPerGateway = 3
	faultsPerEra         = 5
	// calm follows each fault. It is long enough for a node that was fenced to find that out.
	calm = 700 * time.Millisecond
)

func run(ctx context.Context, dir string, c *cluster, count int, seed uint64, unfenced bool) error {
	err := c.start(ctx, dir, "--session-timeout", sessionTimeout.String(), "--region-size", "1MB", "--shard-size", "4MB", "--memory-limit", "512MB")
	if err != nil {
		return err
	}
	defer c.close()
	if err := c.nodes[0].with(func(c *client) error { return c.createTable(ctx) }); err != nil {
		return err
	}
	var load clients
	cells, entries := &contention{history: history{began: time.Now(), byRow: map[string][]porcupine.Operation{}}}, &ledger{}
	for i, gateway := range c.nodes {
		for j := range contendersPerGateway {
			load.start(gateway, 10*time.Millisecond, cells.step(ctx, i*contendersPerGateway+j))
		}
		load.start(gateway, 100*time.Millisecond, entries.write(ctx))
		load.start(gateway, 2*time.Second, entries.audit(ctx))
	}
	random := rand.New(rand.NewPCG(seed, 0))
	dealt := deck(random, faults, count)
	if c.hdfs != nil {
		dealt = deck(random, slices.Concat(faults, hdfsFaults), count)
	}
	if unfenced {
		dealt = slices.Repeat([]fault{isolateFault, freezeFault}, count)[:count]
	}
	for i := 0; i < count && err == nil && load.failure() == nil; i++ {
		cells.era.Store(int64(i / faultsPerEra))
		err = c.suffer(ctx, i+1, dealt[i], rand.New(rand.NewPCG(random.Uint64(), 0)), unfenced)
	}
	err = errors.Join(err, load.stop())
	for _, gateway := range c.nodes {
		if err == nil {
			err = gateway.with(func(c *client) error { return errors.Join(cells.readAll(ctx, c), entries.audit(ctx)(c)) })
		}
	}
	calls, violation := cells.check(dir)
	if err = errors.Join(violation, err); err != nil {
		return err
	}
	log.Printf("%d faults: %d calls are linearizable; %d scans found all of up to %d acknowledged rows, once each",
		count, calls, entries.scans.Load(), len(entries.acknowledged))
	return c.checkFiles()
}

// suffer injects a fault, and waits until every region is served again.
func (c *cluster) suffer(ctx context.Context, number int, f fault, random *rand.Rand, unfenced bool) error {
	master, err := c.master(ctx)
	if err != nil {
		return err
	}
	victim, role := c.besides(master)[random.IntN(nodeCount-1)], "a standby"
	if random.IntN(2) == 0 {
		victim, role = master, "the master"
	}
	log.Printf("fault %d: %s, at %s (%s)", number, f.name, victim, role)
	if !f.harmless {
		victim.turmoil.Add(1)
		defer victim.turmoil.Add(1)
	}
	s := &strike{cluster: c, ctx: ctx, random: random, victim: victim}
	if err := errors.Join(f.inject(s), s.wait(calm)); err != nil {
		return fmt.Errorf("fault %d: %w", number, err)
	}
	if unfenced {
		victim.kill() // Nothing else would end it.
	}
	for _, n := range c.nodes {
		if (n != victim || f.harmless) && !n.process.Running() {
			return fmt.Errorf("fault %d ended %s, which it should not have", number, n)
		}
	}
	if err := c.heal(ctx); err != nil {
		return err
	}
	return victim.with(func(c *client) error { return c.readEveryRegion(ctx) })
}

func (c *client) readEveryRegion(ctx context.Context) error {
	regions, err := c.admin.ListRegions(ctx, string(table))
	for i := 0; err == nil && i < len(regions); i++ {
		_, err = c.value(ctx, string(regions[i].StartKey)+"\x00")
	}
	return err
}

// checkFiles kills all nodes at once, and has what they leave verified.
func (c *cluster) checkFiles() error {
	for _, n := range c.nodes {
		n.kill()
	}
	output, err := exec.Command(c.binary, "check", "--data-dir", c.dataDir, "--zookeeper", strings.Join(c.zookeeper.Addrs, ",")).CombinedOutput()
	log.Printf("shingle check: %s", output)
	return err
}
