package etcd

import (
	"errors"
	"testing"

	pb "go.etcd.io/etcd/api/v3/etcdserverpb"
	"go.etcd.io/etcd/api/v3/v3rpc/rpctypes"
)

func open(t *testing.T, dir string) *DB {
	t.Helper()
	db, err := Open(t.Context(), dir, Key{})
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(db.Close)
	return db
}

func TestNothingListens(t *testing.T) {
	if member := open(t, t.TempDir()).member; len(member.Clients)+len(member.Peers) > 0 {
		t.Errorf("etcd listens for clients on %v and for peers on %v", member.Clients, member.Peers)
	}
}

func TestARestartRecoversFromAFullDatabase(t *testing.T) {
	dir := t.TempDir()
	db := open(t, dir)
	for range 8 {
		if _, err := db.client.Put(t.Context(), "key", string(make([]byte, 1<<20))); err != nil {
			t.Fatal(err)
		}
	}
	server := db.member.Server
	full := &pb.AlarmRequest{Action: pb.AlarmRequest_ACTIVATE, Alarm: pb.AlarmType_NOSPACE, MemberID: uint64(server.MemberID())}
	if _, err := server.Alarm(t.Context(), full); err != nil {
		t.Fatal(err)
	}
	if _, err := db.client.Put(t.Context(), "other", ""); !errors.Is(err, rpctypes.ErrNoSpace) {
		t.Fatalf("writing to a full database: %v", err)
	}
	db.Close()

	db = open(t, dir)
	if _, err := db.client.Put(t.Context(), "other", ""); err != nil {
		t.Errorf("writing after a restart: %v", err)
	}
	if size := db.member.Server.Backend().Size(); size > 4<<20 {
		t.Errorf("the database still takes %d bytes for one value of 1 MiB", size)
	}
}
