package media

import (
	"bytes"
	"errors"
	"fmt"
	"image"
	"image/color"
	_ "image/gif" // These register their decoders.
	"image/jpeg"
	"image/png"

	_ "golang.org/x/image/bmp"
	"golang.org/x/image/draw"
	_ "golang.org/x/image/tiff"
	_ "golang.org/x/image/webp"
)

const (
	maxSide   = 2000
	maxBytes  = 5_000_000 / 4 * 3 // 5 MB in base64.
	maxPixels = 90_000_000        // More is taken for a decompression bomb.
)

// fitImage returns an image that every provider takes, and its true media type.
func fitImage(data []byte) ([]byte, string, error) {
	size, format, err := image.DecodeConfig(bytes.NewReader(data))
	if err != nil || size.Width < 1 || size.Height < 1 {
		return nil, "", errors.New("it is damaged, or not PNG, JPEG, GIF, WebP, BMP or TIFF")
	}
	if size.Width > maxPixels/size.Height {
		return nil, "", fmt.Errorf("at %d by %d pixels it is too large to decode", size.Width, size.Height)
	}
	picture, _, err := image.Decode(bytes.NewReader(data))
	if err != nil {
		return nil, "", fmt.Errorf("it is cut short or damaged (%v)", err)
	}
	side := max(size.Width, size.Height)
	if (format == "png" || format == "jpeg" || format == "webp") && side <= maxSide && len(data) <= maxBytes {
		return data, "image/" + format, nil
	}
	for side = min(side, maxSide); ; side = side * 3 / 4 {
		picture = shrink(picture, side)
		var out bytes.Buffer
		if format != "jpeg" && png.Encode(&out, picture) == nil && out.Len() <= maxBytes {
			return out.Bytes(), "image/png", nil
		}
		out.Reset()
		if err := jpeg.Encode(&out, onWhite(picture), &jpeg.Options{Quality: 85}); err != nil || out.Len() <= maxBytes {
			return out.Bytes(), "image/jpeg", err
		}
	}
}

// shrink scales in halves, which averages every pixel without the large
// buffers of a wide filter.
func shrink(picture image.Image, side int) image.Image {
	for {
		from := picture.Bounds()
		long := max(from.Dx(), from.Dy())
		if long <= side {
			return picture
		}
		next := max(side, long/2)
		to := image.NewRGBA(image.Rect(0, 0, max(1, from.Dx()*next/long), max(1, from.Dy()*next/long)))
		draw.ApproxBiLinear.Scale(to, to.Bounds(), picture, from, draw.Src, nil)
		picture = to
	}
}

// onWhite removes transparency, which JPEG would turn black.
func onWhite(picture image.Image) image.Image {
	flat := image.NewRGBA(picture.Bounds())
	draw.Draw(flat, flat.Bounds(), image.NewUniform(color.White), image.Point{}, draw.Src)
	draw.Draw(flat, flat.Bounds(), picture, picture.Bounds().Min, draw.Over)
	return flat
}
