package main

import (
	"errors"
	"fmt"
	"syscall"
	"time"
)

// hdfsFaults end no node but by their own hand, and only a namenode's absence excuses errors.
var hdfsFaults = []fault{
	{"kill -9 of a datanode", 7, true, func(s *strike) error { return s.withoutDatanode(s.anyChange()) }},
	{"kill -9 of a datanode, and then of the node", 4, false, func(s *strike) error { return s.withoutDatanode(s.failOver) }},
	{"freeze of a datanode", 1, true, (*strike).freezeDatanode},
	{"restart of the namenode", 3, true, (*strike).restartNamenode},
}

func (s *strike) anyDatanode() string { return fmt.Sprint("datanode", 1+s.random.IntN(3)) }

// withoutDatanode shows that every region takes writes while it is dead.
func (s *strike) withoutDatanode(meanwhile func() error) error {
	if err := errors.Join(s.hdfs.Kill(s.anyDatanode()), s.wait(s.upTo(2*time.Second))); err != nil {
		return err
	}
	if !s.victim.process.Running() {
		return errors.New("the node ended with the datanode")
	}
	if err := meanwhile(); err != nil {
		return err
	}
	_, err := longestWait(s.ctx, s.besides(s.victim), func() error { return nil })
	return errors.Join(err, s.hdfs.Revive())
}

func (s *strike) failOver() error {
	s.victim.kill()
	return nil
}

func (s *strike) freezeDatanode() error {
	name := s.anyDatanode()
	return errors.Join(s.hdfs.Signal(name, syscall.SIGSTOP), s.wait(s.upTo(15*time.Second)), s.hdfs.Signal(name, syscall.SIGCONT))
}

// restartNamenode may take longer than a gateway holds a call.
func (s *strike) restartNamenode() error {
	for _, n := range s.nodes {
		n.turmoil.Add(1)
		defer n.turmoil.Add(1)
	}
	return errors.Join(s.hdfs.Kill("namenode1"), s.wait(s.upTo(3*time.Second)), s.hdfs.Revive())
}
