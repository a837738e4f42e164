package main

import (
	"errors"
	"fmt"
	"path/filepath"

	"github.com/urfave/cli/v2"

	"shingle/gen-go/admin"
	"shingle/regionserver"
)

// copyTables is what backup and restore share. It prints the tables that run returns, each after done.
func copyTables(c *cli.Context, done string, run func(client *admin.AdminClient, dir string) ([]string, error)) error {
	switch {
	case c.Args().First() == "":
		return usageError(c, errors.New("name the backup's directory"), true)
	case regionserver.IsOnHDFS(c.Args().First()):
		return errors.New("a backup lies in a directory of a region server's machine, not on HDFS; move it there and back with 'hdfs dfs -put' and 'hdfs dfs -get'")
	case c.NArg() > 1: // Parsing stops at the directory, so a flag after it would have no effect.
		return usageError(c, fmt.Errorf("unexpected %q after the directory; flags go before it", c.Args().Get(1)), true)
	}
	dir, err := filepath.Abs(c.Args().First())
	if err != nil {
		return err
	}
	conn, err := connectAdmin(c)
	if err != nil {
		return err
	}
	defer conn.Close()
	tables, err := run(conn.Admin(), dir)
	if err != nil {
		return explainAdminError(err)
	}
	for _, table := range tables {
		fmt.Fprintln(c.App.Writer, done, table)
	}
	if len(tables) == 0 {
		fmt.Fprintln(c.App.Writer, done, "nothing: there are no tables")
	}
	return nil
}
