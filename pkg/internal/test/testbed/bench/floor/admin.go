package main

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"reflect"

	"github.com/pulsync/pulsync/pkg/internal/test/testbed/service"
)

var client = &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: workers}}

func (f floor) call(method, path string, body []byte) ([]byte, error) {
	_, reply, err := service.Send(context.Background(), client, method, f.adminURL+"/admin/v2/"+path, body, "Authorization", "Bearer "+f.token)
	return reply, err
}

func (f floor) write(method, path, body string) error {
	_, err := f.call(method, path, []byte(body))
	return err
}

func get[T any](f floor, path string) (value T, err error) {
	reply, err := f.call(http.MethodGet, path, nil)
	if err != nil {
		return value, err
	}
	if err := json.Unmarshal(reply, &value); err != nil {
		return value, fmt.Errorf("GET %s: %w", path, err)
	}
	return value, nil
}

func expect[T any](f floor, path string, want T) error {
	got, err := get[T](f, path)
	if err != nil {
		return err
	}
	return same(path, got, want)
}

func same[T any](what string, got, want T) error {
	if !reflect.DeepEqual(got, want) {
		return fmt.Errorf("%s differs: %+v, want %+v", what, got, want)
	}
	return nil
}
