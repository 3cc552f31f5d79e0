package sandbox

import "fmt"

// abilities is what the host allows. Each error says why something is lacking, and how to get it.
type abilities struct {
	landlock landlockABI
	ids      idMaps
	noUsers  error
	noMounts error
	cgroups  *cgroups
}

func probe() abilities {
	ids := readIDMaps()
	return abilities{
		landlock: probeLandlock(),
		ids:      ids,
		noUsers:  probeUsers(ids),
		noMounts: probeMounts(),
		cgroups:  probeCgroups(ownHierarchies()),
	}
}

func (a abilities) report() []Protection {
	return []Protection{
		a.files(),
		a.signals(),
		protection(SeparateUsers, "each app builds and runs as a user of its own", a.noUsers),
		protection(PrivateTemp, "each app has its own /tmp and /dev/shm", a.noMounts),
		a.cgroups.protection(Memory, memoryController),
		a.cgroups.protection(CPU, cpuController),
		a.cgroups.protection(Processes, pidsController),
		loopback(),
	}
}

func protection(name, holds string, lack error) Protection {
	if lack != nil {
		return Protection{Name: name, Detail: lack.Error()}
	}
	return Protection{Name: name, Active: true, Detail: holds}
}

func (a abilities) files() Protection {
	if a.landlock == 0 {
		return Protection{Name: Files, Detail: "Landlock is not available, so only file permissions hold an app back; " +
			"use Linux 5.19 or later with landlock in its lsm= list, and let a container make the landlock system calls"}
	}
	holds := fmt.Sprintf("Landlock (ABI %d) lets an app read only the system and its own files, and write only its own", a.landlock)
	if a.landlock < abiTruncate {
		holds += ", but it can truncate any file that its user may write (until Linux 6.2)"
	}
	if a.landlock < abiRefer {
		holds += " and cannot rename a file into another directory (until Linux 5.19)"
	}
	return protection(Files, holds, nil)
}

func (a abilities) signals() Protection {
	switch {
	case a.landlock >= abiScopes:
		return protection(Signals, "Landlock keeps an app from signalling the server or a neighbour", nil)
	case a.noUsers == nil:
		return protection(Signals, "separate users keep an app from signalling the server or a neighbour", nil)
	}
	return Protection{Name: Signals, Detail: "an app can signal the server and its neighbours; " +
		"use Linux 6.12 or later with Landlock, or run the server as root"}
}
