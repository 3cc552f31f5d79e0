package framework

import "path"

// static builds a site that is only files, whether they are in the source or made by its build.
func static() builder {
	return builder{
		name: "static",
		sign: "index.html",
		detect: func(a *app) string {
			switch page := a.first(sitePages()...); {
			case a.hasRunCommand():
				return ""
			case a.cfg.Build.Output != "":
				return "build.output names the files to serve"
			case page != "":
				return "found " + a.path(page)
			}
			return ""
		},
		plan: func(a *app) (*Plan, error) {
			if a.has("package.json") && (a.pkg.Scripts.Build != "" || a.cfg.Build.Command != "") {
				return a.nodePlan(a.siteOutputs(true)...)
			}
			return &Plan{Outputs: a.siteOutputs(a.cfg.Build.Command != "")}, nil
		},
	}
}

// sitePages lists where a site's first page may be, the app's own directory first.
func sitePages() []string {
	return []string{"index.html", "dist/index.html", "build/index.html", "out/index.html", "_site/index.html", "public/index.html"}
}

func (a *app) siteOutputs(built bool) []Output {
	pages := sitePages()
	switch {
	case a.cfg.Build.Output != "":
		return []Output{site(path.Clean(a.cfg.Build.Output), "")}
	case !built:
		return []Output{site(path.Dir(a.first(pages...)), "")}
	case a.dependency("vite", "parcel") != "":
		// To these bundlers the page in the app's directory is source code.
		pages = pages[1:]
	default:
		pages = append(pages[1:], pages[0])
	}
	var outputs []Output
	for _, page := range pages {
		outputs = append(outputs, site(path.Dir(page), page))
	}
	return outputs
}

// site is the output that publishes dir, without the files that may hold secrets.
func site(dir, when string) Output {
	return Output{
		When:       when,
		Files:      []string{dir},
		Omit:       []string{"**/.*", "**/davit.{yaml,yml}", "node_modules"},
		Standalone: true,
		Static:     dir,
	}
}
