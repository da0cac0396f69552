package airflowdb

import (
	"crypto/aes"
	"crypto/cipher"
	"crypto/hmac"
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"strings"
)

// KeyVariable is the environment variable that holds Airflow's Fernet keys.
const KeyVariable = "AIRFLOW__CORE__FERNET_KEY"

// Keys are Fernet keys: each is 16 bytes that sign, and 16 that encrypt.
type Keys [][]byte

// ParseKeys reads Airflow's fernet_key, which during a rotation lists several. An empty text gives none.
func ParseKeys(text string) (keys Keys, _ error) {
	for _, part := range strings.FieldsFunc(text, func(r rune) bool { return r == ',' || r <= ' ' }) {
		key, err := decodeBase64(part)
		if err != nil || len(key) != 32 {
			return nil, errors.New(KeyVariable + " is not a Fernet key, which is 44 characters: airflow config get-value core fernet_key prints it")
		}
		keys = append(keys, key)
	}
	return keys, nil
}

// decodeBase64 takes both alphabets, as Python does here.
func decodeBase64(text string) ([]byte, error) {
	return base64.RawURLEncoding.DecodeString(strings.NewReplacer("+", "-", "/", "_", "=", "").Replace(text))
}

// decrypt opens a token: a version, a time, an IV, blocks of AES-CBC, and an HMAC of all those.
func (keys Keys) decrypt(text string) (string, error) {
	const header = 1 + 8 + aes.BlockSize
	if len(keys) == 0 {
		return "", errors.New("it is encrypted, and " + KeyVariable + " is not set: airflow config get-value core fernet_key prints it")
	}
	token, err := decodeBase64(text)
	length := len(token) - header - sha256.Size
	if err != nil || length <= 0 || length%aes.BlockSize != 0 || token[0] != 0x80 {
		return "", errors.New("it is marked as encrypted, but is not a Fernet token")
	}
	for _, key := range keys {
		signer := hmac.New(sha256.New, key[:16])
		signer.Write(token[:header+length])
		if !hmac.Equal(signer.Sum(nil), token[header+length:]) {
			continue
		}
		block, err := aes.NewCipher(key[16:])
		if err != nil {
			return "", err
		}
		plain := make([]byte, length)
		cipher.NewCBCDecrypter(block, token[header-aes.BlockSize:header]).CryptBlocks(plain, token[header:header+length])
		if padding := int(plain[length-1]); padding >= 1 && padding <= aes.BlockSize {
			return string(plain[:length-padding]), nil
		}
	}
	return "", errors.New("it was encrypted with another key than " + KeyVariable)
}
