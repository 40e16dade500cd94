// Asks for a recommendation with an independent Varlink client, and parses each interface with it.
package main

import (
	"context"
	"encoding/json"
	"log"
	"os"

	"github.com/varlink/go/varlink"
	"github.com/varlink/go/varlink/idl"
)

func must(err error) {
	if err != nil {
		log.Fatal(err)
	}
}

func main() {
	ctx := context.Background()
	connection, err := varlink.NewConnection(ctx, "unix:"+os.Args[1])
	must(err)

	var interfaces, methods []string
	must(connection.GetInfo(ctx, nil, nil, nil, nil, &interfaces))
	for _, name := range interfaces {
		text, err := connection.GetInterfaceDescription(ctx, name)
		must(err)
		parsed, err := idl.New(text)
		must(err)
		for _, method := range parsed.Methods {
			methods = append(methods, method.Name)
		}
	}

	var reply struct{ Recommendation json.RawMessage }
	parameters := map[string]string{"path": os.Args[2]}
	must(connection.Call(ctx, "org.aiotune.tuner.GetRecommendation", parameters, &reply))
	must(json.NewEncoder(os.Stdout).Encode(map[string]interface{}{
		"methods": methods, "recommendation": reply.Recommendation}))
}
