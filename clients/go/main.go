// Uploads a table, learns a network and prints a variable's posterior, with the generated stubs.
//
//	go run . HOST:PORT CREDENTIALS TABLE TARGET [VARIABLE=STATE]...
package main

import (
	"context"
	"fmt"
	"io"
	"log"
	"os"
	"path/filepath"
	"strings"

	"google.golang.org/grpc"
	"google.golang.org/grpc/credentials"
	"google.golang.org/grpc/metadata"

	pb "example.com/arcwright/gen/arcwright/v1"
)

const partBytes = 1 << 20

func main() {
	if len(os.Args) < 5 {
		log.Fatal("give HOST:PORT CREDENTIALS TABLE TARGET [VARIABLE=STATE]...")
	}
	server, folder, table, target := os.Args[1], os.Args[2], os.Args[3], os.Args[4]
	tls := must(credentials.NewClientTLSFromFile(filepath.Join(folder, "ca.pem"), "arcwright"))
	channel := must(grpc.Dial(server, grpc.WithTransportCredentials(tls)))
	defer channel.Close()
	token := strings.TrimSpace(string(must(os.ReadFile(filepath.Join(folder, "client.token")))))
	ctx := metadata.AppendToOutgoingContext(context.Background(), "authorization", "Bearer "+token)

	upload := must(pb.NewDatasetServiceClient(channel).Upload(ctx))
	for file := must(os.Open(table)); ; {
		part := must(io.ReadAll(io.LimitReader(file, partBytes)))
		content := &pb.DatasetServiceUploadRequest_Data{Data: part}
		// If sending fails, CloseAndRecv says why.
		if len(part) == 0 || upload.Send(&pb.DatasetServiceUploadRequest{Content: content}) != nil {
			break
		}
	}
	dataset := must(upload.CloseAndRecv()).Dataset

	jobs := pb.NewJobServiceClient(channel)
	learn := &pb.JobSpec_Learn{Learn: &pb.LearnSpec{Data: &pb.Data{DatasetId: dataset.Id}}}
	job := must(jobs.Create(ctx, &pb.JobServiceCreateRequest{Spec: &pb.JobSpec{Kind: learn}})).Job
	news := must(jobs.Watch(ctx, &pb.JobServiceWatchRequest{Id: job.Id, SkipMoves: true}))
	for job.GetResult() == nil && job.GetError() == nil {
		job = must(news.Recv()).Job
	}
	if job.Error != nil {
		log.Fatal(job.Error.Message)
	}

	given := map[string]string{}
	for _, pair := range os.Args[5:] {
		variable, state, found := strings.Cut(pair, "=")
		if !found {
			log.Fatal("evidence is VARIABLE=STATE")
		}
		given[variable] = state
	}
	query := &pb.Query{Targets: []string{target}, Evidence: &pb.Evidence{Given: given}}
	request := &pb.InferenceServiceQueryRequest{Model: job.Result.ModelId, Query: query}
	posterior := must(pb.NewInferenceServiceClient(channel).Query(ctx, request)).Answer.Posteriors[0]
	for index, state := range posterior.States {
		fmt.Printf("%s\t%v\n", state, posterior.Probabilities[index])
	}
}

func must[T any](value T, err error) T {
	if err != nil {
		log.Fatal(err)
	}
	return value
}
