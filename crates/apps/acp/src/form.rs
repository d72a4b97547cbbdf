//! The model's questions as a form, for an editor that can show one.

use std::collections::BTreeMap;

use agent_client_protocol::v1::schema::{
    ElicitationContentValue as Value, ElicitationSchema, EnumOption, MultiSelectPropertySchema,
    StringPropertySchema,
};
use gremio_agent::{Answer, Choice, Question};

/// The names of a question's two fields. Editors sort fields by name.
fn field_names(index: usize) -> (String, String) {
    (format!("q{index}_choice"), format!("q{index}_words"))
}

/// Each question has its choices and a field for the person's own words. None is required.
pub fn schema(questions: &[Question]) -> ElicitationSchema {
    let mut schema = ElicitationSchema::new();
    for (index, question) in questions.iter().enumerate() {
        let (choice_field, words_field) = field_names(index);
        let option = |(index, Choice { label, description }): (usize, &Choice)| {
            let description = Some(description.clone()).filter(|text| !text.is_empty());
            EnumOption::new(index.to_string(), label).description(description)
        };
        let options: Vec<EnumOption> = question.choices.iter().enumerate().map(option).collect();
        let mut title = question.text.clone();
        if !options.is_empty() {
            let title = std::mem::replace(&mut title, "In your own words".into());
            schema = if question.takes_several {
                let field = MultiSelectPropertySchema::titled(options).title(title);
                schema.property(choice_field, field, false)
            } else {
                let field = StringPropertySchema::new().one_of(options).title(title);
                schema.property(choice_field, field, false)
            };
        }
        schema = schema.property(words_field, StringPropertySchema::new().title(title), false);
    }
    schema
}

/// The answers in a form of `count` questions that has been filled in.
pub fn answers(count: usize, content: &BTreeMap<String, Value>) -> Vec<Answer> {
    let texts = |field: &str| match content.get(field) {
        Some(Value::String(text)) => std::slice::from_ref(text),
        Some(Value::StringArray(texts)) => texts,
        _ => &[],
    };
    let answer = |index| {
        let (choice_field, words_field) = field_names(index);
        Answer {
            chosen: texts(&choice_field).iter().filter_map(|value| value.parse().ok()).collect(),
            text: texts(&words_field).concat(),
        }
    };
    (0..count).map(answer).collect()
}
