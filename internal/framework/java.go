package framework

import (
	"io/fs"
	"path"
	"regexp"
	"strings"

	"davit.dev/davit/internal/fault"
)

// maxJars bounds how many jars are opened to find the executable one.
const maxJars = 20

// javaSettings passes the port as Spring Boot, Micronaut and Quarkus read it. Java itself reads
// neither HOME nor TMPDIR.
const javaSettings = `export SERVER_PORT="$PORT" MICRONAUT_SERVER_PORT="$PORT" QUARKUS_HTTP_PORT="$PORT" ` +
	`JAVA_TOOL_OPTIONS="-Duser.home='$HOME' -Djava.io.tmpdir='$TMPDIR' $JAVA_TOOL_OPTIONS"; `

// java runs a jar that is in the source, or what the user's own commands make.
func java() builder {
	return builder{
		name: "java",
		sign: "a jar",
		detect: func(a *app) string {
			if start, _ := a.nodeStart(); start != nil || a.has("index.html") || a.cfg.Build.Output != "" && !a.hasRunCommand() {
				return ""
			}
			if file := a.first(append(a.jars(), javaProjects()...)...); file != "" {
				return "found " + a.path(file)
			}
			return ""
		},
		plan:    planJava,
		prelude: javaSettings,
	}
}

func javaProjects() []string { return []string{"pom.xml", "build.gradle", "build.gradle.kts"} }

var javaMajor = regexp.MustCompile(`(?:^|-)(?:1\.)?(\d{1,3})\b`)

func planJava(a *app) (*Plan, error) {
	p := &Plan{Runtime: RuntimeJava, Outputs: []Output{{Files: []string{"."}, Omit: []string{"**/.git", "**/.gradle", "src/{main,test}/{java,kotlin}"}}}}
	file, pinned, err := a.versionFile(".java-version")
	if err != nil {
		return nil, err
	}
	if m := javaMajor.FindStringSubmatch(pinned); m != nil {
		p.RuntimeVersion = m[1]
	} else if pinned != "" {
		return nil, fault.Errorf(fault.Invalid, "%s asks for Java %.40q, which is not a version; write it as 21", file, pinned)
	}

	jar, err := a.executableJar()
	if err != nil {
		if a.hasRunCommand() {
			return p, nil
		}
		return nil, err
	}
	p.Outputs[0].Start = shell(javaSettings + `exec java -Dserver.port="$PORT" -Dserver.address="$HOST" $JAVA_OPTS -jar ` + quote("./"+jar))
	return p, nil
}

// jars returns the jars in the places where people and their tools leave them.
func (a *app) jars() []string {
	var jars []string
	for _, dir := range []string{".", "target", "build/libs"} {
		entries, _ := fs.ReadDir(a.fsys, a.path(dir)) // Most apps have no such directory.
		for _, e := range entries {
			// Maven's Shade plugin keeps the jar without its dependencies as original-NAME.jar.
			if name := e.Name(); !e.IsDir() && path.Ext(name) == ".jar" && !strings.HasPrefix(name, "original-") {
				jars = append(jars, path.Join(dir, name))
			}
		}
	}
	return jars
}

func (a *app) executableJar() (string, error) {
	jars := a.jars()
	if len(jars) > maxJars {
		return "", fault.Errorf(fault.TooLarge, "%s has more than the limit of %d jars to choose from; set run.command in davit.yaml, such as java -jar app.jar", a.place(), maxJars)
	}
	var executable []string
	for _, jar := range jars {
		ok, err := hasMainClass(a.fsys, a.path(jar))
		if err != nil {
			return "", fault.Errorf(fault.Invalid, "cannot read %s as a jar: %w; build it again, and if Git LFS holds it, deploy the directory instead", a.path(jar), err)
		}
		if ok {
			executable = append(executable, jar)
		}
	}
	switch {
	case len(executable) == 1:
		return executable[0], nil
	case len(executable) > 1:
		return "", fault.Errorf(NoStartCommand, "there are several executable jars: %s; keep one, or choose in a Procfile, such as web: java -jar %s",
			strings.Join(executable, ", "), quote(executable[0]))
	case len(jars) > 0:
		return "", fault.Errorf(NoStartCommand, "there is no Main-Class in the manifest of %s; build an executable jar, or set run.command in davit.yaml", strings.Join(jars, " or "))
	}
	return "", a.noJar()
}

func (a *app) noJar() error {
	project := a.first(javaProjects()...)
	if project == "" {
		return fault.Errorf(NoStartCommand, "there is no jar in %s, target or build/libs; add one, and check that .gitignore does not leave it out", a.place())
	}
	tool, wrapper, goal, dir := "gradle", "gradlew", "--no-daemon assemble", "build/libs"
	if project == "pom.xml" {
		tool, wrapper, goal, dir = "mvn", "mvnw", "-B -DskipTests package", "target"
	}
	if a.has(wrapper) {
		tool = "sh " + wrapper
	}
	top, _, _ := strings.Cut(dir, "/")
	return fault.Errorf(NoStartCommand, `there is %s but no jar in %s; send the one you built with the lines !%s and !*.jar in .davitignore, or write this davit.yaml with its name:
build:
  command: %s %s
run:
  command: java -Djava.io.tmpdir="$TMPDIR" -Dserver.port=$PORT -jar %s/NAME.jar`, a.path(project), dir, top, tool, goal, dir)
}
