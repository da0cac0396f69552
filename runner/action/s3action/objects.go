package s3action

import (
	"context"
	"errors"
	"fmt"
	"io"

	"github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/s3"
	"github.com/aws/smithy-go/middleware"
	smithyhttp "github.com/aws/smithy-go/transport/http"
)

// Object is a key as it was listed.
type Object struct {
	Key, ETag string
	Size      int64
}

// Reader lists and reads a bucket's objects. Only Get may be called from several goroutines.
type Reader struct {
	client *client
	bucket string
}

// Open finds the credentials for a bucket, and makes no request to it.
func (b Bucket) Open(ctx context.Context) (*Reader, error) {
	c, err := b.connect(ctx)
	if err != nil {
		return nil, err
	}
	c.Client = s3.New(c.Options(), func(o *s3.Options) {
		o.ResponseChecksumValidation = aws.ResponseChecksumValidationWhenRequired
		o.APIOptions = append(o.APIOptions, func(stack *middleware.Stack) error {
			return stack.Finalize.Insert(dropAcceptEncoding, "Signing", middleware.Before)
		})
	})
	return &Reader{c, b.Name}, nil
}

// dropAcceptEncoding keeps that header out of the signature. Proxies change it, as does the one before Google's storage.
var dropAcceptEncoding = middleware.FinalizeMiddlewareFunc("DropAcceptEncoding",
	func(ctx context.Context, in middleware.FinalizeInput, next middleware.FinalizeHandler) (middleware.FinalizeOutput, middleware.Metadata, error) {
		in.Request.(*smithyhttp.Request).Header.Del("Accept-Encoding")
		return next.HandleFinalize(ctx, in)
	})

// List returns every object whose key starts with a prefix, or an error: never a part of them.
func (r *Reader) List(ctx context.Context, prefix string, most int) (objects []Object, _ error) {
	request := &s3.ListObjectsV2Input{Bucket: &r.bucket, Prefix: &prefix}
	for range maxPages {
		page, err := r.client.list(ctx, request)
		if err != nil {
			return nil, err
		}
		for _, object := range page.Contents {
			objects = append(objects, Object{aws.ToString(object.Key), aws.ToString(object.ETag), aws.ToInt64(object.Size)})
		}
		switch {
		case len(objects) > most:
			return nil, fmt.Errorf("it has more than the limit of %d objects", most)
		case page.IsTruncated != nil && !*page.IsTruncated:
			return objects, nil
		case aws.ToString(page.NextContinuationToken) == "":
			return nil, errors.New("the listing was cut short")
		}
		request.ContinuationToken = page.NextContinuationToken
	}
	return nil, fmt.Errorf("the listing has more than the limit of %d pages", maxPages)
}

// Get copies an object, unless it has changed since it was listed.
func (r *Reader) Get(ctx context.Context, object Object, to io.Writer) error {
	request := &s3.GetObjectInput{Bucket: &r.bucket, Key: &object.Key}
	if object.ETag != "" {
		request.IfMatch = &object.ETag
	}
	answer, err := r.client.GetObject(ctx, request)
	if err != nil {
		return err
	}
	defer answer.Body.Close()
	size, err := io.Copy(to, io.LimitReader(answer.Body, object.Size+1))
	if err == nil && size != object.Size {
		return fmt.Errorf("it does not have the %d bytes that were listed", object.Size)
	}
	return err
}
