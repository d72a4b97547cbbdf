//! The sentence encoder against candle's BERT, with real weights.

use std::sync::Arc;

use candle_core::{DType, Device, Tensor};
use candle_nn::VarBuilder;
use candle_transformers::models::bert::BertModel;
use gremio_local::{Encoder, Hub};
use gremio_search::Embedder;
use tokenizers::Tokenizer;

#[test]
fn a_batch_gives_each_text_the_vector_that_the_reference_does() {
    let hub = Hub::new(&|name| std::env::var(name).ok());
    let folder = hub.fetch_encoder("english", Arc::new(|_| {})).unwrap();
    let texts = ["Deploy the service to Kubernetes, with two replicas.", "", "¿Dónde está? 🙂"];
    let encoder = Encoder::load(&folder).unwrap();
    let vectors = encoder.embed(&texts).unwrap();

    let read = |name: &str| std::fs::read(folder.join(name)).unwrap();
    let weights = read("model.safetensors");
    let weights = VarBuilder::from_buffered_safetensors(weights, DType::F32, &Device::Cpu).unwrap();
    let config = serde_json::from_slice(&read("config.json")).unwrap();
    let reference = BertModel::load(weights, &config).unwrap();
    let mut tokenizer = Tokenizer::from_bytes(read("tokenizer.json")).unwrap();
    tokenizer.with_padding(None);
    for (text, vector) in texts.into_iter().zip(vectors) {
        let tokens = tokenizer.encode(text, true).unwrap();
        let tokens = Tensor::new(tokens.get_ids(), &Device::Cpu).unwrap().unsqueeze(0).unwrap();
        let states = reference.forward(&tokens, &tokens.zeros_like().unwrap(), None).unwrap();
        let expected: Vec<f32> = states.get(0).unwrap().mean(0).unwrap().to_vec1().unwrap();
        assert_eq!(vector.len(), expected.len());
        assert!(
            vector.iter().zip(expected).all(|(own, reference)| (own - reference).abs() < 1e-3),
            "{text}"
        );
    }
    assert_eq!(encoder.embed(&[&"word ".repeat(2000)]).unwrap()[0].len(), encoder.dimensions());
}
