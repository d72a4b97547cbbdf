package com.example.tienda.cliente;

import jakarta.persistence.Column;
import jakarta.persistence.Entity;
import jakarta.persistence.GeneratedValue;
import jakarta.persistence.Id;

@Entity
public class Cliente {
  @Id @GeneratedValue private Long id;
  private String nombre;

  @Column(unique = true)
  private String correo;

  protected Cliente() {}

  public Cliente(String nombre, String correo) {
    this.nombre = nombre;
    this.correo = correo;
  }

  public Long getId() {
    return id;
  }

  public String getNombre() {
    return nombre;
  }

  public String getCorreo() {
    return correo;
  }
}
