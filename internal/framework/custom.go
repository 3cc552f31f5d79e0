package framework

import "davit.dev/davit/internal/fault"

// custom builds any stack with the user's own commands and the programs that the machine has.
func custom() builder {
	return builder{
		name: "custom",
		sign: "run.command in davit.yaml",
		detect: func(a *app) string {
			if a.hasRunCommand() {
				return "the configuration says how to run the app"
			}
			return ""
		},
		plan: func(a *app) (*Plan, error) {
			if !a.hasRunCommand() {
				return nil, fault.Errorf(NoStartCommand, "there is no way to start the app: framework custom detects none; set run.command in davit.yaml")
			}
			return &Plan{Outputs: []Output{{Files: []string{"."}, Omit: []string{"**/.git"}}}}, nil
		},
	}
}
